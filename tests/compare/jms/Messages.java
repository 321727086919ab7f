import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;
import java.util.concurrent.*;

/** Every kind of body, property and header arrives as it was sent. */
class Messages extends Scenario {
  enum Kind { QUEUE, TOPIC }

  enum Delivery {
    PERSISTENT(DeliveryMode.PERSISTENT),
    NON_PERSISTENT(DeliveryMode.NON_PERSISTENT);

    final int code;

    Delivery(int code) { this.code = code; }
  }

  static final List<Object> PRIMITIVES = List.of(
      true, Byte.MIN_VALUE, Short.MIN_VALUE, Integer.MIN_VALUE, Long.MIN_VALUE, 1.5f, 1e-300, "größe 🍕");

  Message passedThrough(Message message) throws Exception {
    send(queue, message);
    return next(session.createConsumer(queue));
  }

  static String typed(Object value) {
    if (value instanceof byte[] bytes) return Arrays.toString(bytes);
    return value == null ? null : value.getClass().getSimpleName() + " " + value;
  }

  public Object texts() throws Exception {
    send(queue, "", "größe 注文 🍕", session.createTextMessage());
    return drain(queue);
  }

  public Object bytes() throws Exception {
    BytesMessage message = session.createBytesMessage();
    message.writeBytes(new byte[] {0, -1, 127});
    return typed(passedThrough(message).getBody(byte[].class));
  }

  public Object map() throws Exception {
    MapMessage message = session.createMapMessage();
    for (Object value : PRIMITIVES) message.setObject(value.getClass().getSimpleName(), value);
    message.setChar("char", 'ü');
    message.setBytes("bytes", new byte[] {1, 2});
    Map<String, String> received = new TreeMap<>();
    Map<?, ?> body = passedThrough(message).getBody(Map.class);
    body.forEach((key, value) -> received.put((String) key, typed(value)));
    return received;
  }

  public Object stream() throws Exception {
    StreamMessage message = session.createStreamMessage();
    for (Object value : PRIMITIVES) message.writeObject(value);
    StreamMessage received = (StreamMessage) passedThrough(message);
    List<String> values = new ArrayList<>();
    while (values.size() < PRIMITIVES.size()) values.add(typed(received.readObject()));
    return values;
  }

  public Object object() throws Exception {
    return ((ObjectMessage) passedThrough(session.createObjectMessage(new ArrayList<>(List.of("a", 1)))))
        .getObject();
  }

  public Object noBody() throws Exception {
    Message received = passedThrough(session.createMessage());
    return observe(() -> typed(received.getBody(Object.class)));
  }

  public Object properties() throws Exception {
    Message message = session.createMessage();
    for (int i = 0; i < PRIMITIVES.size(); i++) message.setObjectProperty("p" + i, PRIMITIVES.get(i));
    message.setStringProperty("absent", null);
    Message received = passedThrough(message);
    Map<String, String> values = new TreeMap<>();
    for (Enumeration<?> names = received.getPropertyNames(); names.hasMoreElements();) {
      String property = (String) names.nextElement();
      values.put(property, typed(received.getObjectProperty(property)));
    }
    return values;
  }

  public Object headers(Kind kind, Delivery delivery) throws Exception {
    Destination destination = kind == Kind.QUEUE ? queue : topic;
    MessageConsumer consumer = session.createConsumer(destination);
    Message sent = text("a", "JMSXGroupID", "group", "JMSXGroupSeq", 3);
    sent.setJMSCorrelationID("correlation");
    sent.setJMSType("type");
    sent.setJMSReplyTo(topic);
    session.createProducer(destination).send(sent, delivery.code, 7, 3_600_000);
    Message got = next(consumer);
    Map<String, Object> seen = result("mode", got.getJMSDeliveryMode(), "priority", got.getJMSPriority());
    seen.put("correlation", got.getJMSCorrelationID());
    seen.put("type", got.getJMSType());
    seen.put("group", got.getStringProperty("JMSXGroupID") + "/" + got.getIntProperty("JMSXGroupSeq"));
    seen.put("same ID", got.getJMSMessageID().equals(sent.getJMSMessageID()));
    seen.put("same timestamp", got.getJMSTimestamp() == sent.getJMSTimestamp());
    seen.put("same expiration", got.getJMSExpiration() == sent.getJMSExpiration());
    seen.put("same destination", got.getJMSDestination().equals(destination));
    seen.put("same reply address", got.getJMSReplyTo().equals(topic));
    return seen;
  }

  public Object withoutIdAndTimestamp() throws Exception {
    MessageProducer producer = session.createProducer(queue);
    producer.setDisableMessageID(true);
    producer.setDisableMessageTimestamp(true);
    producer.send(text("a"));
    Message received = next(session.createConsumer(queue));
    return result("ID", received.getJMSMessageID(), "timestamp", received.getJMSTimestamp());
  }

  public Object large(Mode mode) throws Exception {
    byte[] body = new byte[3 << 20];
    new Random(1).nextBytes(body);
    Session own = session(mode);
    BytesMessage message = own.createBytesMessage();
    message.writeBytes(body);
    send(own, queue, message);
    if (own.getTransacted()) own.commit();
    return Arrays.equals(body, next(own.createConsumer(queue)).getBody(byte[].class));
  }

  public Object largeToSeveralSubscribers() throws Exception {
    String body = "0123456789".repeat(50_000);
    List<MessageConsumer> consumers = List.of(session.createConsumer(topic), session.createConsumer(topic));
    send(topic, body);
    return List.of(show(next(consumers.get(0))).equals(body), show(next(consumers.get(1))).equals(body));
  }

  public Object forwardedAsReceived() throws Exception {
    Queue onward = session.createQueue(name + "-onward");
    send(queue, "a");
    Session failing = session(Mode.TRANSACTED);
    MessageConsumer consumer = failing.createConsumer(queue);
    next(consumer);
    failing.rollback();
    send(onward, next(consumer));
    return drain(onward);
  }

  public Object sentWithACompletionListener() throws Exception {
    BlockingQueue<String> completed = new LinkedBlockingQueue<>();
    MessageProducer producer = session.createProducer(queue);
    for (String body : List.of("a", "b", "c")) {
      producer.send(text(body), new CompletionListener() {
        public void onCompletion(Message message) { completed.add(body); }

        public void onException(Message message, Exception failure) { completed.add("failed"); }
      });
    }
    List<String> order = new ArrayList<>();
    while (order.size() < 3) order.add(completed.poll(PATIENCE_MS, TimeUnit.MILLISECONDS));
    return result("completed", order, "stored", drain(queue));
  }

  public Object simplifiedApi() {
    try (JMSContext context = factory().createContext()) {
      JMSConsumer subscriber = context.createConsumer(topic);
      context.createProducer().setProperty("n", 1).send(queue, "queued").send(topic, "published");
      String queued = context.createConsumer(queue, "n = 1").receiveBody(String.class, PATIENCE_MS);
      return Arrays.asList(queued, subscriber.receiveBody(String.class, PATIENCE_MS));
    }
  }
}
