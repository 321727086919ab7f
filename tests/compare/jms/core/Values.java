import jakarta.jms.*;
import java.util.*;

/** Nothing is lost or added between a Core producer and a Core consumer. */
class Values extends CoreScenario {
  enum Origin { QUEUE, TOPIC, CLIENT_ID, EVERY_HEADER, DELAYED, DUPLICATE_ID, REDELIVERED, DEAD, EXPIRED }

  Message passedThrough(Message message) throws Exception {
    send(queue, message);
    try (MessageConsumer consumer = session.createConsumer(queue)) {
      return next(consumer);
    }
  }

  public Object in(Samples.Container container, Samples.Value value) throws Exception {
    Message sent = Samples.listing(session, container, 1, value.value, 2);
    Message received = passedThrough(sent);
    return observe(() -> Samples.describe(received));
  }

  public Object empty(Samples.Body body) throws Exception {
    return Samples.describe(passedThrough(Samples.empty(session, body)));
  }

  public Object strings(Samples.Text text) throws Exception {
    List<Object> bodies = new ArrayList<>();
    for (Samples.Body body : List.of(Samples.Body.TEXT, Samples.Body.MAP, Samples.Body.STREAM))
      bodies.add(Samples.describe(passedThrough(Samples.holding(session, body, text.value))));
    Message message = text("a", "p", text.value);
    message.setJMSType(text.value);
    // Baton limits an ID to 4,096 bytes.
    message.setJMSCorrelationID(text.value.substring(0, Math.min(text.value.length(), 1000)));
    Message got = passedThrough(message);
    return result("bodies", bodies, "property", Samples.brief(got.getObjectProperty("p")), "type",
        Samples.brief(got.getJMSType()), "correlation", Samples.brief(got.getJMSCorrelationID()));
  }

  public Object correlationIdAsBytes() throws Exception {
    Message message = text("a");
    message.setJMSCorrelationIDAsBytes(new byte[] {0, -1, 127});
    Message got = passedThrough(message);
    return result("bytes", observe(() -> Samples.brief(got.getJMSCorrelationIDAsBytes())), "string",
        observe(() -> Samples.brief(got.getJMSCorrelationID())));
  }

  /** These mean something else in AMQP. */
  public Object correlationIdsWithPrefixes() throws Exception {
    List<String> seen = new ArrayList<>();
    for (String id : List.of("ID:a", "ID:AMQP_ULONG:7", "ID:AMQP_BINARY:abcd", "ID:AMQP_UUID:malformed")) {
      Message message = text("a");
      message.setJMSCorrelationID(id);
      seen.add(passedThrough(message).getJMSCorrelationID());
    }
    return seen;
  }

  Message arriving(Origin origin) throws Exception {
    Destination destination = origin == Origin.TOPIC ? topic : queue;
    Session own =
        connectAs(origin == Origin.CLIENT_ID ? name : null).createSession(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = own.createConsumer(destination);
    MessageProducer producer = own.createProducer(destination);
    Message message = text("a");
    if (origin == Origin.DELAYED) producer.setDeliveryDelay(1);
    if (origin == Origin.EXPIRED) producer.setTimeToLive(1);
    if (origin == Origin.DUPLICATE_ID) message.setStringProperty("_AMQ_DUPL_ID", "x");
    if (origin == Origin.EVERY_HEADER) {
      message = text("a", "JMSXGroupID", "g", "JMSXGroupSeq", 2);
      message.setJMSCorrelationID("correlation");
      message.setJMSType("type");
      message.setJMSReplyTo(topic);
    }
    producer.send(message);
    long expiration = message.getJMSExpiration();
    await("it has expired, if it will", () -> System.currentTimeMillis() > expiration);
    own.commit();
    for (int failures = origin == Origin.DEAD ? 10
            : origin == Origin.REDELIVERED    ? 1
                                              : 0;
        failures > 0; failures--) {
      next(consumer);
      own.rollback();
    }
    return next(origin == Origin.DEAD  ? mineIn("DLQ")
            : origin == Origin.EXPIRED ? mineIn("ExpiryQueue")
                                       : consumer);
  }

  public Object propertyNames(Origin origin) throws Exception {
    return Samples.propertyNames(arriving(origin));
  }

  public Object originOfADeadLetter() throws Exception {
    Message dead = arriving(Origin.DEAD);
    return result("address", name.equals(dead.getStringProperty("_AMQ_ORIG_ADDRESS")), "queue",
        name.equals(dead.getStringProperty("_AMQ_ORIG_QUEUE")), "destination",
        nameOf(dead.getJMSDestination()));
  }

  public Object hiddenProperties() throws Exception {
    Message message = arriving(Origin.CLIENT_ID);
    return result("client ID", name.equals(message.getStringProperty("__AMQ_CID")), "routing type",
        Samples.brief(message.getObjectProperty("_AMQ_ROUTING_TYPE")));
  }
}
