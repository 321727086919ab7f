import jakarta.jms.*;
import java.util.*;

/** Headers and properties, from one protocol to the other, and selectors on them. */
class Fields extends CrossScenario {
  enum Correlation {
    PLAIN("größe"),
    PREFIXED("ID:abc"),
    UUID("ID:01234567-89ab-cdef-0123-456789abcdef"),
    AMQP_UUID("ID:AMQP_UUID:01234567-89ab-cdef-0123-456789abcdef"),
    AMQP_ULONG("ID:AMQP_ULONG:7"),
    AMQP_BINARY("ID:AMQP_BINARY:ABCD"),
    BYTES(null);

    final String text;

    Correlation(String text) { this.text = text; }
  }

  enum Headers { FEW, ALL }

  enum Header {
    PRIORITY("JMSPriority = 7"),
    DELIVERY_MODE("JMSDeliveryMode = 'NON_PERSISTENT'"),
    TYPE("JMSType = 'type'"),
    CORRELATION_ID("JMSCorrelationID = 'correlation'"),
    GROUP_ID("JMSXGroupID = 'group'"),
    GROUP_SEQUENCE("JMSXGroupSeq = 3"),
    MESSAGE_ID("JMSMessageID = '%1$s'"),
    TIMESTAMP("JMSTimestamp = %2$d AND JMSPriority = 7"),
    EXPIRATION("JMSExpiration = %3$d"),
    PROPERTY("word = 'größe 🍕' AND n = 7");

    /** A format, for the message's ID, timestamp and expiration. */
    final String selector;

    Header(String selector) { this.selector = selector; }
  }

  Message withEveryHeader() throws JMSException {
    Message message = text("a", "JMSXGroupID", "group", "JMSXGroupSeq", 3, "word", "größe 🍕", "n", 7);
    message.setJMSCorrelationID("correlation");
    message.setJMSType("type");
    message.setJMSReplyTo(topic);
    return message;
  }

  public Object headers(Messages.Kind kind, Messages.Delivery delivery) throws Exception {
    boolean queued = kind == Messages.Kind.QUEUE;
    MessageConsumer consumer = far.session.createConsumer(queued ? far.queue : far.topic);
    Message sent = withEveryHeader();
    session.createProducer(queued ? queue : topic).send(sent, delivery.code, 7, 3_600_000);
    Message got = next(consumer);
    Map<String, Object> seen = result("mode", got.getJMSDeliveryMode(), "priority", got.getJMSPriority());
    seen.put("correlation", got.getJMSCorrelationID());
    seen.put("type", got.getJMSType());
    seen.put("group", Samples.properties(got, "JMSXGroupID", "JMSXGroupSeq"));
    seen.put("same timestamp", got.getJMSTimestamp() == sent.getJMSTimestamp());
    seen.put("same expiration", got.getJMSExpiration() == sent.getJMSExpiration());
    seen.put("destination", nameOf(got.getJMSDestination()));
    seen.put("reply address", nameOf(got.getJMSReplyTo()));
    return seen;
  }

  public Object unsetHeaders() throws Exception {
    Message got = across(text("a"));
    return result("mode", got.getJMSDeliveryMode(), "priority", got.getJMSPriority(), "expiration",
        got.getJMSExpiration(), "correlation", got.getJMSCorrelationID(), "type", got.getJMSType(),
        "reply address", nameOf(got.getJMSReplyTo()), "group", got.getStringProperty("JMSXGroupID"));
  }

  public Object priorities() throws Exception {
    MessageProducer producer = session.createProducer(queue);
    for (int priority : new int[] {0, 4, 9, 5})
      producer.send(text("a"), DeliveryMode.PERSISTENT, priority, 0);
    List<Integer> seen = new ArrayList<>();
    for (Message message : next(far.session.createConsumer(far.queue), 4)) seen.add(message.getJMSPriority());
    return seen;
  }

  public Object messageId() throws Exception {
    Message sent = text("a");
    Message got = across(sent);
    return result("has one", got.getJMSMessageID() != null, "same",
        sent.getJMSMessageID().equals(got.getJMSMessageID()), "same in NATIVE_MESSAGE_ID",
        sent.getJMSMessageID().equals(got.getStringProperty("NATIVE_MESSAGE_ID")));
  }

  public Object messageIdOnRedelivery() throws Exception {
    send(queue, "a");
    Set<String> ids = new HashSet<>();
    for (int round = 0; round < 2; round++) {
      try (Session own = far.session(Mode.TRANSACTED)) {
        ids.add(next(own.createConsumer(far.queue)).getJMSMessageID());
      }
    }
    return ids.size() == 1 ? "same" : "another";
  }

  public Object withoutIdAndTimestamp() throws Exception {
    MessageProducer producer = session.createProducer(queue);
    producer.setDisableMessageID(true);
    producer.setDisableMessageTimestamp(true);
    producer.send(text("a"));
    Message got = next(far.session.createConsumer(far.queue));
    return result("has an ID", got.getJMSMessageID() != null, "has a timestamp", got.getJMSTimestamp() != 0);
  }

  public Object correlationId(Correlation correlation) throws Exception {
    Message message = text("a");
    if (correlation == Correlation.BYTES) {
      message.setJMSCorrelationIDAsBytes(new byte[] {0, -1, 127});
    } else {
      message.setJMSCorrelationID(correlation.text);
    }
    Message got = across(message);
    return result("string", observe(() -> Samples.brief(got.getJMSCorrelationID())), "bytes",
        observe(() -> Samples.brief(got.getJMSCorrelationIDAsBytes())));
  }

  public Object properties() throws Exception {
    Message message = session.createMessage();
    List<String> names = new ArrayList<>(List.of("absent", "größe"));
    for (Object value : Messages.PRIMITIVES) {
      names.add(value.getClass().getSimpleName());
      message.setObjectProperty(value.getClass().getSimpleName(), value);
    }
    message.setStringProperty("absent", null);
    message.setIntProperty("größe", 1);
    return Samples.properties(across(message), names.toArray(String[] ::new));
  }

  public Object textInAProperty(Samples.Text text) throws Exception {
    return tryAcross(text("a", "p", text.value), got -> Samples.properties(got, "p"));
  }

  public Object propertyNames(Headers headers) throws Exception {
    return Samples.propertyNames(across(headers == Headers.ALL ? withEveryHeader() : text("a")));
  }

  public Object selectedBy(Header header) throws Exception {
    Message sent = withEveryHeader();
    send(queue, "other");
    session.createProducer(queue).send(sent, DeliveryMode.NON_PERSISTENT, 7, 3_600_000);
    String selector = String.format(Locale.ROOT, header.selector, sent.getJMSMessageID(),
        sent.getJMSTimestamp(), sent.getJMSExpiration());
    return available(far.session.createConsumer(far.queue, selector));
  }

  public Object selectedByTheIdThatABrowserSaw() throws Exception {
    send(queue, "a", "b");
    Message first = (Message) far.session.createBrowser(far.queue).getEnumeration().nextElement();
    return available(
        far.session.createConsumer(far.queue, "JMSMessageID = '" + first.getJMSMessageID() + "'"));
  }
}
