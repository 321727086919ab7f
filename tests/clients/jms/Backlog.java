import java.util.*;
import javax.jms.*;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.qpid.jms.JmsConnectionFactory;

/**
 * `send CORE_PORT AMQP_PORT` leaves a backlog with both of Artemis's JMS clients, and `receive` takes it. Both
 * print a line for each message that a queue or subscription should have, or has.
 */
public class Backlog {
  static final int BULK = 7000;

  public static void main(String[] arguments) throws Exception {
    boolean send = arguments[0].equals("send");
    String core = "tcp://127.0.0.1:" + arguments[1];
    ConnectionFactory amqp = new JmsConnectionFactory("amqp://127.0.0.1:" + arguments[2]);
    run("core", new ActiveMQConnectionFactory(core), send);
    run("amqp", amqp, send);
    try (Connection connection = new ActiveMQConnectionFactory(core + "?compressLargeMessage=true").createConnection()) {
      Session session = connection.createSession();
      connection.start();
      if (send) {
        send(session, "compressed", session.createTextMessage("squeeze".repeat(100_000)));
        send(session, "compressed", bytes(session, 300_000));
        BytesMessage zeros = session.createBytesMessage();
        zeros.writeBytes(new byte[300_000]);
        session.createProducer(session.createQueue("zeros")).send(zeros);
        // The client has replaced the body with the compressed one.
        zeros.clearBody();
        zeros.writeBytes(new byte[300_000]);
        print("zeros", zeros);
      } else {
        drain("zeros", session.createConsumer(session.createQueue("zeros")));
        drain("compressed", session.createConsumer(session.createQueue("compressed")));
      }
    }
    if (send) sendBulk(amqp);
    System.exit(0);
  }

  static void run(String client, ConnectionFactory factory, boolean send) throws Exception {
    try (Connection named = factory.createConnection();
        Connection nameless = factory.createConnection()) {
      named.setClientID(client + "-app");
      Session own = named.createSession();
      Session session = nameless.createSession();
      Topic topic = own.createTopic(client + ".news");
      // The Core client sends this name as AMQPriority.
      String selector = client.equals("core") ? "odd AND JMSPriority = 4" : "odd";
      Map<String, MessageConsumer> subscriptions = new TreeMap<>();
      subscriptions.put("all", own.createDurableConsumer(topic, "all.of.it"));
      subscriptions.put("odd", own.createDurableConsumer(topic, "odd", selector, false));
      subscriptions.put("others", own.createDurableConsumer(topic, "others", null, true));
      subscriptions.put("shared", session.createSharedDurableConsumer(topic, client + "-shared"));
      if (send) {
        for (MessageConsumer consumer : subscriptions.values()) consumer.close();
        publish(client, session, topic);
        sendBodies(client + ".bodies", session);
        MessageProducer later = session.createProducer(session.createQueue(client + ".later"));
        later.setDeliveryDelay(3_600_000);
        for (int i = 0; i < 3; i++) later.send(session.createTextMessage("later"));
        return;
      }
      named.start();
      nameless.start();
      for (var each : subscriptions.entrySet()) drain(client + "." + each.getKey(), each.getValue());
      drain(client + ".bodies", session.createConsumer(session.createQueue(client + ".bodies")));
    }
  }

  static void publish(String client, Session session, Topic topic) throws Exception {
    for (int i = 0; i < 4; i++) {
      Message message = session.createTextMessage("news " + i);
      message.setBooleanProperty("odd", i % 2 == 1);
      message.setStringProperty("_AMQ_DUPL_ID", "news-" + i);
      session.createProducer(topic).send(message);
      for (String name : List.of("all", "odd", "others", "shared"))
        if (i % 2 == 1 || !name.equals("odd")) print(client + "." + name, message);
    }
  }

  static void sendBodies(String queue, Session session) throws Exception {
    MapMessage map = session.createMapMessage();
    map.setInt("count", 3);
    map.setString("name", "\u00e9");
    StreamMessage stream = session.createStreamMessage();
    stream.writeLong(7);
    stream.writeString("seven");
    for (Message message : List.of(
        session.createTextMessage("caf\u00e9 \ud83d\ude00 ]]>"), session.createTextMessage("long ".repeat(60_000)),
        bytes(session, 100), bytes(session, 300_001), map, stream,
        session.createObjectMessage(new ArrayList<>(List.of("a", "b"))), session.createMessage()))
      send(session, queue, message);
  }

  static BytesMessage bytes(Session session, int size) throws Exception {
    byte[] bytes = new byte[size];
    new Random(size).nextBytes(bytes);
    BytesMessage message = session.createBytesMessage();
    message.writeBytes(bytes);
    return message;
  }

  static void send(Session session, String queue, Message message) throws Exception {
    Object[] values = {true, (byte) -1, (short) -2, -3, Long.MIN_VALUE, 1.1f, 1e-300, "a\n\tb <&\"> \u0001\u00e9"};
    for (int i = 0; i < values.length; i++) message.setObjectProperty("p" + i, values[i]);
    message.setStringProperty("JMSXGroupID", "group");
    message.setJMSCorrelationID("correlation");
    message.setJMSType("type");
    message.setJMSReplyTo(session.createQueue("replies"));
    session.createProducer(session.createQueue(queue)).send(message, DeliveryMode.PERSISTENT, 7, 3_600_000);
    print(queue, message);
  }

  /** In "equal", nothing tells one message from another. */
  static void sendBulk(ConnectionFactory factory) throws Exception {
    try (Connection connection = factory.createConnection()) {
      Session session = connection.createSession(Session.SESSION_TRANSACTED);
      for (String queue : List.of("equal", "numbered")) {
        MessageProducer producer = session.createProducer(session.createQueue(queue));
        producer.setDisableMessageID(true);
        producer.setDisableMessageTimestamp(true);
        for (int i = 0; i < BULK; i++) producer.send(session.createTextMessage(queue.equals("equal") ? "" : "" + i));
        session.commit();
      }
    }
  }

  static void drain(String name, MessageConsumer consumer) throws Exception {
    // The test says how many there are, so that this need not wait for more.
    for (int left = Integer.getInteger(name, 0); left > 0; left--) {
      Message message = consumer.receive(20_000);
      if (message == null) return;
      print(name, message);
    }
  }

  static void print(String name, Message message) throws Exception {
    Map<String, String> properties = new TreeMap<>();
    for (Object key : Collections.list((Enumeration<?>) message.getPropertyNames())) {
      Object value = message.getObjectProperty((String) key);
      if (((String) key).matches("p\\d|odd|JMSXGroupID"))
        properties.put((String) key, value.getClass().getSimpleName() + value.hashCode());
    }
    System.out.println("message " + name + " " + Arrays.asList(
        message.getJMSMessageID(), message.getJMSTimestamp(), message.getJMSExpiration(), message.getJMSPriority(),
        message.getJMSCorrelationID(), message.getJMSType(), message.getJMSReplyTo(),
        message.getJMSDestination(), message.getObjectProperty("_AMQ_DUPL_ID"), properties, body(message)));
  }

  static String body(Message message) throws Exception {
    if (message instanceof TextMessage text) return "text " + text.getText().hashCode();
    if (message instanceof ObjectMessage object) return "object " + object.getObject();
    if (message instanceof MapMessage map) return "map " + map.getObject("count") + map.getString("name").hashCode();
    if (message instanceof StreamMessage stream) {
      stream.reset();
      return "stream " + stream.readObject() + stream.readObject();
    }
    if (!(message instanceof BytesMessage bytes)) return "none";
    bytes.reset();
    // Between the protocols, a message without a body becomes an empty BytesMessage.
    if (bytes.getBodyLength() == 0) return "none";
    byte[] all = new byte[400_000];
    return "bytes " + bytes.readBytes(all) + " " + Arrays.hashCode(all);
  }
}
