import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Names of the form address::queue, which the Core client takes apart and creates by itself. */
class Qualified extends CoreScenario {
  String qualified(String suffix) { return name + "::" + name + suffix; }

  Destination destination(Destinations.Kind kind, String address) throws JMSException {
    return kind == Destinations.Kind.QUEUE ? session.createQueue(address) : session.createTopic(address);
  }

  public Object sendToOneOfTwo(Destinations.Kind kind) throws Exception {
    MessageConsumer x = session.createConsumer(destination(kind, qualified("-x")));
    MessageConsumer y = session.createConsumer(destination(kind, qualified("-y")));
    send(destination(kind, qualified("-x")), "a", "b");
    return result("x", available(x), "y", available(y));
  }

  public Object sendToTheirAddress(Destinations.Kind kind) throws Exception {
    MessageConsumer x = session.createConsumer(destination(kind, qualified("-x")));
    MessageConsumer y = session.createConsumer(destination(kind, qualified("-y")));
    send(destination(kind, name), "a", "b", "c", "d", "e", "f");
    return result("x", available(x).size(), "y", available(y).size());
  }

  public Object sendBeforeAnyConsumer(Destinations.Kind kind) throws Exception {
    Destination destination = destination(kind, qualified("-x"));
    return result(
        "sent", attempt(() -> send(destination, "a")), "received", observe(() -> drain(destination)));
  }

  public Object destinationOfTheMessage(Destinations.Kind kind) throws Exception {
    Destination destination = destination(kind, qualified("-x"));
    MessageConsumer consumer = session.createConsumer(destination);
    Message message = text("a");
    message.setJMSReplyTo(destination);
    send(destination, message);
    Message got = next(consumer);
    return List.of(nameOf(got.getJMSDestination()), nameOf(got.getJMSReplyTo()));
  }

  public Object sameAsThePlainQueue() throws Exception {
    Queue qualified = session.createQueue(qualified(""));
    send(queue, "a");
    send(qualified, "b");
    return result("browsed", browse(qualified), "consumed", drain(queue));
  }

  public Object consumedByItsOwnName() throws Exception {
    send(session.createQueue(qualified("-x")), "a");
    return observe(() -> drain(session.createQueue(name + "-x")));
  }

  public Object nameTakenOnAnotherAddress() throws Exception {
    send(session.createQueue(qualified("-x")), "a");
    return observe(() -> drain(session.createQueue(name + "-other::" + name + "-x")));
  }

  public Object withASelector(Destinations.Kind kind) throws Exception {
    Destination destination = destination(kind, qualified("-x"));
    MessageConsumer consumer = session.createConsumer(destination, "n = 1");
    send(destination, text("a", "n", 0), text("b", "n", 1));
    List<String> selected = available(consumer);
    consumer.close();
    return result("selected", selected, "left", observe(() -> drain(destination)));
  }

  /** Core names these subscriptions otherwise than AMQP does. */
  public Object subscriptionWithoutAClientId() throws Exception {
    session.createSharedDurableConsumer(topic, name + "-durable").close();
    session.createSharedConsumer(topic, name + "-volatile");
    send(topic, "a");
    return result("durable", drain(session.createQueue(topic.getTopicName() + "::" + name + "-durable")),
        "volatile exists", Client.query(session, "nonDurable." + name + "-volatile").isExists());
  }
}
