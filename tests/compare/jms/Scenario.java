import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeoutException;

/** What a JMS scenario starts from: a session, and a queue and a topic that no other scenario uses. */
abstract class Scenario {
  static final long PATIENCE_MS = 30_000;

  enum Mode {
    AUTO(Session.AUTO_ACKNOWLEDGE),
    DUPS_OK(Session.DUPS_OK_ACKNOWLEDGE),
    CLIENT(Session.CLIENT_ACKNOWLEDGE),
    TRANSACTED(Session.SESSION_TRANSACTED);

    final int code;

    Mode(int code) { this.code = code; }
  }

  interface Action {
    void run() throws Exception;
  }

  interface Opener {
    Connection open(ConnectionFactory factory) throws JMSException;
  }

  /** One word, for addresses and client IDs. */
  String name;
  /** What SET stands for in queues.toml and policies.toml. */
  String set;
  Session session;
  Queue queue;
  Topic topic;
  Client client;

  private final List<Connection> connections = new ArrayList<>();
  private final Map<Connection, Wire> wires = new HashMap<>();

  void start(Client client, String name) throws Exception {
    this.client = client;
    this.name = name.replace('.', '-');
    set = name.substring(0, name.indexOf('.'));
    session = connect().createSession();
    queue = session.createQueue(this.name);
    topic = session.createTopic(this.name + "-topic");
  }

  void stop() {
    for (Connection connection : connections) attempt(connection::close);
  }

  ConnectionFactory factory() { return client.factory(""); }

  Connection connect() throws JMSException { return connect(factory(), null); }

  Connection connectAs(String clientId) throws JMSException { return connect(factory(), clientId); }

  Connection connectWithoutPrefetch() throws JMSException { return connectWith(client.noPrefetch()); }

  /** The options are those of the client's URL. */
  Connection connectWith(String options) throws JMSException {
    return connect(client.factory(options), null);
  }

  /** A connection that `crash` can end. The client ID may be null. */
  Connection connectToCrash(String clientId) throws Exception {
    return connectToCrash(clientId, factory -> factory.createConnection());
  }

  Connection connectToCrash(String clientId, Opener opener) throws Exception {
    Wire wire = new Wire(client.port());
    Connection connection = adopt(opener.open(client.through(wire).factory("")), clientId);
    wires.put(connection, wire);
    return connection;
  }

  private Connection connect(ConnectionFactory factory, String clientId) throws JMSException {
    return adopt(factory.createConnection(), clientId);
  }

  /** Starts the connection, and closes it after the scenario. */
  <T extends Connection> T adopt(T connection, String clientId) throws JMSException {
    connections.add(connection);
    if (clientId != null) connection.setClientID(clientId);
    connection.start();
    return connection;
  }

  /** Ends the socket without a goodbye, after the broker has read all that the client sent. */
  void crash(Connection connection) throws Exception {
    if (!client.isCore()) {
      roundTrip(connection);
      wires.get(connection).cut();
      return;
    }
    // Artemis serves each Core session apart, and a stop waits for all of them.
    connection.stop();
    connection.start();
    // It also closes the socket before it cleans up, which it does from the oldest to the newest.
    String newest = connection.createSession().createTemporaryQueue().getQueueName();
    wires.get(connection).cut();
    await("the broker has cleaned up", () -> !Client.query(session, newest).isExists());
  }

  static void await(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE_MS * 1_000_000;
    while (!condition.call()) {
      if (System.nanoTime() - deadline > 0) throw new TimeoutException("waited in vain until " + what);
      Thread.sleep(10);
    }
  }

  static void roundTrip(Connection connection) throws JMSException { connection.createSession().close(); }

  Session session(Mode mode) throws JMSException { return connect().createSession(mode.code); }

  /** This scenario's queue under the policy that policies.toml has for the prefix. */
  Queue under(String prefix) throws JMSException { return session.createQueue(prefix + "." + name); }

  /** This scenario's queue, with options after its name. */
  Queue with(String options) throws JMSException { return session.createQueue(name + "?" + options); }

  /** A message with properties, as name and value in turn, and marked so that `deadLetters` can find it. */
  TextMessage text(String body, Object... properties) throws JMSException {
    TextMessage message = session.createTextMessage(body);
    message.setStringProperty("scenario", name);
    for (int i = 0; i < properties.length; i += 2) {
      message.setObjectProperty((String) properties[i], properties[i + 1]);
    }
    return message;
  }

  /** Messages for a last-value queue. Each text's first letter is its key. */
  Object[] keyed(String... bodies) throws JMSException {
    List<Message> messages = new ArrayList<>();
    for (String body : bodies)
      messages.add(text(body, "k", body.substring(0, 1), "_AMQ_LVQ_NAME", body.substring(0, 1)));
    return messages.toArray();
  }

  /** Sends messages, or texts. */
  void send(Destination destination, Object... messages) throws JMSException {
    send(session, destination, messages);
  }

  void send(Session from, Destination destination, Object... messages) throws JMSException {
    try (MessageProducer producer = from.createProducer(destination)) {
      for (Object message : messages)
        producer.send(message instanceof Message m ? m : text((String) message));
    }
    // Core does not wait for a send in a transaction, so another session could overtake it.
    if (client.isCore() && from.getTransacted()) Client.query(from, name);
  }

  /** Sends texts, and returns how each send ended. */
  List<Object> offer(MessageProducer producer, String... bodies) {
    List<Object> outcomes = new ArrayList<>();
    for (String body : bodies) outcomes.add(attempt(() -> producer.send(text(body))));
    return outcomes;
  }

  /** Waits for a message. */
  static Message next(MessageConsumer consumer) throws Exception {
    Message message = consumer.receive(PATIENCE_MS);
    if (message == null) throw new TimeoutException("no message came");
    return message;
  }

  /** Waits for that many messages. */
  static List<Message> next(MessageConsumer consumer, int count) throws Exception {
    List<Message> messages = new ArrayList<>();
    while (messages.size() < count) messages.add(next(consumer));
    return messages;
  }

  /** All that the broker has for the consumer, after waiting for `atLeast` messages. */
  static List<Message> available(MessageConsumer consumer, int atLeast) throws Exception {
    List<Message> messages = next(consumer, atLeast);
    for (Message message; (message = consumer.receiveNoWait()) != null;) messages.add(message);
    return messages;
  }

  static List<String> available(MessageConsumer consumer) throws Exception {
    return show(available(consumer, 0));
  }

  /** Consumes all that is in the queue, after waiting for `atLeast` messages. */
  List<String> drain(Destination destination, int atLeast) throws Exception {
    try (MessageConsumer consumer = session.createConsumer(destination)) {
      return show(available(consumer, atLeast));
    }
  }

  List<String> drain(Destination destination) throws Exception { return drain(destination, 0); }

  List<String> browse(Queue queue) throws JMSException { return browse(queue, null); }

  List<String> browse(Queue queue, String selector) throws JMSException {
    List<String> bodies = new ArrayList<>();
    try (QueueBrowser browser = session.createBrowser(queue, selector)) {
      for (Enumeration<?> messages = browser.getEnumeration(); messages.hasMoreElements();) {
        bodies.add(((Message) messages.nextElement()).getBody(String.class));
      }
    }
    return bodies;
  }

  /** Consumes this scenario's messages from a queue that all share, such as DLQ. */
  MessageConsumer mineIn(String sharedQueue) throws JMSException {
    return session.createConsumer(session.createQueue(sharedQueue), "scenario = '" + name + "'");
  }

  List<String> deadLetters(int atLeast) throws Exception { return bodies(available(mineIn("DLQ"), atLeast)); }

  /** The text, and after a first delivery also the delivery count, as in "a#2". */
  static String show(Message message) throws JMSException {
    if (message == null) return null;
    int count = message.getIntProperty("JMSXDeliveryCount");
    return message.getBody(String.class) + (count == 1 && !message.getJMSRedelivered() ? "" : "#" + count);
  }

  static List<String> show(List<Message> messages) throws JMSException {
    List<String> shown = new ArrayList<>();
    for (Message message : messages) shown.add(show(message));
    return shown;
  }

  static List<String> bodies(List<Message> messages) throws JMSException {
    List<String> bodies = new ArrayList<>();
    for (Message message : messages) bodies.add(message.getBody(String.class));
    return bodies;
  }

  /** The destination's kind and name, with NAME for this scenario's. A temporary one's name is left out. */
  String nameOf(Destination destination) throws JMSException {
    if (destination == null) return null;
    if (destination instanceof TemporaryQueue) return "temporary queue";
    if (destination instanceof TemporaryTopic) return "temporary topic";
    String shown = destination instanceof Queue q ? "queue " + q.getQueueName()
                                                  : "topic " + ((Topic) destination).getTopicName();
    return shown.replace(name, "NAME");
  }

  /** Returns "ok", or the JMS exception's standard class. */
  static Object attempt(Action action) {
    return observe(() -> {
      action.run();
      return "ok";
    });
  }

  /** Returns the action's result, or the JMS exception's standard class. */
  static Object observe(Callable<Object> action) {
    try {
      return action.call();
    } catch (JMSException | JMSRuntimeException refusal) {
      Class<?> type = refusal.getClass();
      while (!type.getPackageName().equals("jakarta.jms")) type = type.getSuperclass();
      return type.getSimpleName();
    } catch (Exception failure) {
      throw new RuntimeException(failure);
    }
  }

  /** A JSON object, from names and values in turn. */
  static Map<String, Object> result(Object... fields) {
    Map<String, Object> result = new LinkedHashMap<>();
    for (int i = 0; i < fields.length; i += 2) result.put((String) fields[i], fields[i + 1]);
    return result;
  }
}
