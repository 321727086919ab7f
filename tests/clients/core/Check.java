import jakarta.jms.*;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.activemq.artemis.api.core.client.FailoverEventType;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;

/**
 * Runs the checks that core_clients.py names. Each line of input has a name for the check's queues, a
 * subclass, a URL and the subclass's arguments, between tabs. The answer is "passed" or "failed".
 */
abstract class Check {
  static final long PATIENCE_MS = 60_000;
  private static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));
  private static final PrintStream OUTPUT = System.out;

  String name;
  String url;
  List<String> arguments;
  private Connection latest;
  private final List<AutoCloseable> resources = new ArrayList<>();
  private final List<AtomicInteger> failovers = new ArrayList<>();

  interface Action {
    void run() throws Exception;
  }

  abstract void run() throws Exception;

  public static void main(String[] none) throws Exception {
    System.setOut(System.err);
    for (String line; (line = INPUT.readLine()) != null;) {
      String[] fields = line.split("\t");
      Check check = (Check) Class.forName(fields[1]).getDeclaredConstructor().newInstance();
      check.name = fields[0];
      check.url = fields[2];
      check.arguments = List.of(fields).subList(3, fields.length);
      try {
        check.run();
        for (AutoCloseable resource : check.resources) resource.close();
        OUTPUT.println("passed");
      } catch (Exception | AssertionError failure) {
        failure.printStackTrace();
        OUTPUT.println("failed");
        break;
      }
    }
    System.exit(0);
  }

  /** Has the test call its method of this name, and returns when that has. */
  static void ask(String method) throws IOException {
    OUTPUT.println(method);
    INPUT.readLine();
  }

  <T extends AutoCloseable> T closeAtEnd(T resource) {
    resources.add(0, resource);
    return resource;
  }

  ActiveMQConnectionFactory factory(String options) {
    return closeAtEnd(new ActiveMQConnectionFactory(url + options));
  }

  Connection connect() throws JMSException { return start(factory("").createConnection()); }

  <T extends Connection> T start(T connection) throws JMSException {
    latest = closeAtEnd(connection);
    AtomicInteger count = new AtomicInteger();
    failovers.add(count);
    ((ActiveMQConnection) connection).setFailoverListener(event -> {
      if (event == FailoverEventType.FAILOVER_COMPLETED) count.incrementAndGet();
    });
    connection.start();
    return connection;
  }

  /** Asks for a fault, and returns once each connection has found the next member. */
  void failOver(String fault) throws Exception {
    failovers.forEach(count -> count.set(0));
    ask(fault);
    waitUntil("all have failed over", () -> failovers.stream().allMatch(count -> count.get() > 0));
  }

  static void waitUntil(String what, Callable<Boolean> condition) throws Exception {
    long deadline = System.nanoTime() + PATIENCE_MS * 1_000_000;
    while (!condition.call()) {
      if (System.nanoTime() > deadline) throw new AssertionError("waited in vain until " + what);
      Thread.sleep(10);
    }
  }

  static void expect(Object expected, Object actual) {
    if (!Objects.equals(expected, actual))
      throw new AssertionError("expected " + expected + ", got " + actual);
  }

  static <T extends Exception> T expectThrows(Class<T> type, Action action) throws Exception {
    try {
      action.run();
    } catch (Exception thrown) {
      if (type.isInstance(thrown)) return type.cast(thrown);
      throw thrown;
    }
    throw new AssertionError("expected " + type.getName());
  }

  static void send(Session session, Destination destination, String... texts) throws JMSException {
    try (MessageProducer producer = session.createProducer(destination)) {
      for (String text : texts) producer.send(session.createTextMessage(text));
    }
  }

  static Message next(MessageConsumer consumer) throws JMSException {
    return Objects.requireNonNull(consumer.receive(PATIENCE_MS), "no message came");
  }

  /** Returns the last of them. */
  static Message expectNext(MessageConsumer consumer, String... texts) throws JMSException {
    Message message = null;
    for (String text : texts) expect(text, (message = next(consumer)).getBody(String.class));
    return message;
  }

  /** Consumes all that the queue holds, which is what comes before a message that is sent now. */
  List<String> drain(String queue) throws JMSException {
    try (Session session = latest.createSession(false, Session.DUPS_OK_ACKNOWLEDGE)) {
      send(session, session.createQueue(queue), "the end");
      MessageConsumer consumer = session.createConsumer(session.createQueue(queue));
      List<String> texts = new ArrayList<>();
      for (String text; !(text = next(consumer).getBody(String.class)).equals("the end");) texts.add(text);
      return texts;
    }
  }
}
