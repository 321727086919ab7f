import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Qualified names, patterns and prefetching, as a JMS application meets them. */
class Destinations extends Scenario {
  enum Kind { QUEUE, TOPIC }

  Destination destination(Kind kind, String address) throws JMSException {
    return kind == Kind.QUEUE ? session.createQueue(address) : session.createTopic(address);
  }

  public Object qualifiedConsumerOnATopic(Kind kind) throws Exception {
    MessageConsumer subscriber = session.createConsumer(topic);
    Destination qualified = destination(kind, topic.getTopicName() + "::" + name);
    session.createConsumer(qualified).close();
    send(topic, "a");
    return result("subscriber", available(subscriber), "qualified", drain(qualified));
  }

  public Object durableSubscriptionAsAQueue() throws Exception {
    connectAs(name).createSession().createDurableConsumer(topic, "sub").close();
    send(topic, "a", "b");
    Queue qualified = session.createQueue(topic.getTopicName() + "::" + name + ".sub");
    return result("browsed", browse(qualified), "consumed", drain(qualified));
  }

  public Object sharedSubscriptionAsAQueue() throws Exception {
    session.createSharedDurableConsumer(topic, name).close();
    send(topic, "a");
    return drain(session.createQueue(topic.getTopicName() + "::" + name + ":global"));
  }

  public Object sendToTheOtherKind(Kind existing) throws Exception {
    MessageConsumer consumer = session.createConsumer(destination(existing, name));
    Object sent =
        attempt(() -> send(destination(existing == Kind.QUEUE ? Kind.TOPIC : Kind.QUEUE, name), "a"));
    return result("sent", sent, "received", available(consumer));
  }

  public Object pattern(Kind consumerKind, Kind producerKind) throws Exception {
    MessageConsumer consumer = session.createConsumer(destination(consumerKind, name + ".#"));
    send(destination(producerKind, name + ".a"), "a");
    Message message = consumer.receiveNoWait();
    return message == null ? null
                           : message.getJMSDestination().equals(destination(producerKind, name + ".a"));
  }

  public Object browserOfANewQueue() { return observe(() -> browse(queue)); }

  public Object withoutPrefetchConsumersTakeWhatTheyAskFor() throws Exception {
    MessageConsumer idle = connectWithoutPrefetch().createSession().createConsumer(queue);
    MessageConsumer busy = connectWithoutPrefetch().createSession().createConsumer(queue);
    send(queue, "a", "b", "c", "d");
    return List.of(show(next(busy, 2)), show(next(idle)), available(busy));
  }

  public Object stoppedConnection() throws Exception {
    Connection connection = connect();
    MessageConsumer consumer = connection.createSession().createConsumer(queue);
    connection.stop();
    send(queue, "a");
    String stopped = show(consumer.receiveNoWait());
    connection.start();
    return Arrays.asList(stopped, show(next(consumer)));
  }

  public Object clientAcknowledgementCoversTheSession() throws Exception {
    Queue other = session.createQueue(name + "-other");
    send(queue, "a", "b", "c");
    send(other, "x");
    Session own = session(Mode.CLIENT);
    next(own.createConsumer(other));
    next(own.createConsumer(queue), 2).get(0).acknowledge();
    own.close();
    return List.of(drain(queue), drain(other));
  }
}
