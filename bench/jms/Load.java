import jakarta.jms.*;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.IllegalStateException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.qpid.jms.JmsConnectionFactory;

/**
 * Sends and consumes persistent messages through JMS, with Artemis's Core client or with Qpid's AMQP client.
 *
 * <p>Each line of input, of words like `senders=32`, asks for one run, and gets one line of JSON. All runs
 * share the JVM, so that its code stays compiled. A failure is answered with its cause, and ends the program.
 */
public final class Load {
  private static final String QUEUE = "jms-load";
  /** Senders pause while the consumers are this many messages behind. */
  private static final int LEAD = 5000;
  private static final int PATIENCE_SECONDS = 30;
  private static final PrintStream ANSWERS = System.out;

  /** Sends one message, or one transaction. */
  private interface Sender {
    void send() throws Exception;
  }

  private record Branch(int getFormatId, byte[] getGlobalTransactionId, byte[] getBranchQualifier)
      implements Xid {}

  private final Map<String, String> options;
  private final int run;
  private final Ledger ledger;
  private final Semaphore lead = new Semaphore(LEAD);
  private final Semaphore window;
  private final List<Sender> senders = new ArrayList<>();
  private final List<AutoCloseable> opened = new ArrayList<>();

  private Load(int run, Map<String, String> options) {
    this.run = run;
    this.options = options;
    ledger = new Ledger(run, options.get("body").equals("text"), number("senders"));
    window = new Semaphore(number("window"));
  }

  public static void main(String[] arguments) throws Exception {
    System.setOut(System.err); // The libraries print too.
    Thread.currentThread().setUncaughtExceptionHandler((thread, failure) -> fail(failure));
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    int run = 0;
    for (String line; (line = input.readLine()) != null;) {
      Map<String, String> options = new HashMap<>();
      for (String word : line.split(" ")) options.put(word.split("=")[0], word.split("=")[1]);
      ANSWERS.println(new Load(++run, options).measure());
    }
    System.exit(0);
  }

  private static synchronized void fail(Throwable failure) {
    failure.printStackTrace();
    ANSWERS.println("failed: " + failure.toString().replace('\n', ' '));
    Runtime.getRuntime().halt(1);
  }

  private int number(String name) { return Integer.parseInt(options.get(name)); }

  /** The queue is empty at both ends of the measured time, so that time has the whole of each message. */
  private String measure() throws Exception {
    for (int i = 0; i < number("consumers"); i++) startConsumer();
    for (int i = 0; i < number("senders"); i++) senders.add(sender(i));
    sendAndDrain(number("warmup_ms"));

    long before = ledger.total(), cpuBefore = brokerNanos(), start = System.nanoTime();
    sendAndDrain(number("duration_ms"));
    long elapsed = System.nanoTime() - start, cpu = brokerNanos() - cpuBefore;
    long count = ledger.total() - before;

    closeAll();
    checkNothingIsLeft();
    return "{\"rate\": " + 1e9 * count / elapsed + ", \"cpu\": " + cpu / 1e3 / count + "}";
  }

  /** Java reads this from /proc/PID/stat: user and system time, of all threads. */
  private long brokerNanos() {
    Duration sum = Duration.ZERO;
    for (String pid : options.get("pids").split(",")) {
      ProcessHandle broker = ProcessHandle.of(Long.parseLong(pid)).orElseThrow();
      sum = sum.plus(broker.info().totalCpuDuration().orElseThrow());
    }
    return sum.toNanos();
  }

  private void sendAndDrain(int milliseconds) throws InterruptedException {
    long end = System.nanoTime() + milliseconds * 1_000_000L;
    List<Thread> threads = senders.stream().map(sender -> new Thread(() -> sendUntil(sender, end))).toList();
    for (Thread thread : threads) thread.start();
    for (Thread thread : threads) thread.join();
    awaitAll(window, number("window"), " sends were never confirmed");
    awaitAll(lead, LEAD, " messages were lost");
  }

  private static void sendUntil(Sender sender, long end) {
    try {
      do sender.send();
      while (System.nanoTime() < end);
    } catch (Throwable failure) {
      fail(failure);
    }
  }

  private static void take(Semaphore permits, String complaint) throws InterruptedException {
    if (!permits.tryAcquire(PATIENCE_SECONDS, TimeUnit.SECONDS)) throw new IllegalStateException(complaint);
  }

  private static void awaitAll(Semaphore permits, int count, String complaint) throws InterruptedException {
    if (!permits.tryAcquire(count, PATIENCE_SECONDS, TimeUnit.SECONDS)) {
      throw new IllegalStateException(count - permits.availablePermits() + complaint);
    }
    permits.release(count);
  }

  private ActiveMQConnectionFactory coreFactory() {
    ActiveMQConnectionFactory factory = new ActiveMQConnectionFactory("tcp://" + options.get("broker"));
    opened.add(factory);
    return factory;
  }

  /** Both clients keep their defaults, except that Core's confirms sends only if it is given a window. */
  private Connection connect(boolean confirming) throws JMSException {
    if (options.get("protocol").equals("amqp")) {
      return watch(new JmsConnectionFactory("amqp://" + options.get("broker")).createConnection());
    }
    ActiveMQConnectionFactory factory = coreFactory();
    if (confirming) factory.setConfirmationWindowSize(1 << 20);
    return watch(factory.createConnection());
  }

  private <C extends Connection> C watch(C connection) throws JMSException {
    opened.add(connection);
    connection.setExceptionListener(Load::fail);
    connection.start();
    return connection;
  }

  private void closeAll() throws Exception {
    while (!opened.isEmpty()) opened.remove(opened.size() - 1).close();
  }

  private MessageConsumer consumer() throws JMSException {
    Session session = connect(false).createSession(Session.AUTO_ACKNOWLEDGE);
    return session.createConsumer(session.createQueue(QUEUE));
  }

  private void startConsumer() throws JMSException {
    int[] lowest = new int[number("senders")];
    consumer().setMessageListener(message -> {
      try {
        ledger.check(message, lowest);
        lead.release();
      } catch (Throwable failure) {
        fail(failure);
      }
    });
  }

  private void checkNothingIsLeft() throws Exception {
    if (consumer().receive(100) != null) throw new IllegalStateException("a consumed message came back");
    closeAll();
  }

  private Message next(Session session, int sender) throws Exception {
    take(lead, "the consumers get no messages");
    return ledger.next(session, sender);
  }

  private static MessageProducer producer(Session session) throws JMSException {
    MessageProducer producer = session.createProducer(session.createQueue(QUEUE));
    producer.setDeliveryMode(DeliveryMode.PERSISTENT);
    return producer;
  }

  private Sender sender(int index) throws JMSException {
    String mode = options.get("mode");
    if (mode.equals("blocking")) return blockingSender(index);
    if (mode.equals("async")) return asyncSender(index);
    if (mode.equals("transacted")) return transactedSender(index);
    if (mode.equals("xa")) return xaSender(index);
    throw new IllegalArgumentException("there is no mode " + mode);
  }

  private Sender blockingSender(int index) throws JMSException {
    Session session = connect(false).createSession(Session.AUTO_ACKNOWLEDGE);
    MessageProducer producer = producer(session);
    return () -> producer.send(next(session, index));
  }

  private Sender asyncSender(int index) throws JMSException {
    Session session = connect(true).createSession(Session.AUTO_ACKNOWLEDGE);
    MessageProducer producer = producer(session);
    CompletionListener listener = new CompletionListener() {
      @Override
      public void onCompletion(Message message) {
        window.release();
      }

      @Override
      public void onException(Message message, Exception failure) {
        fail(failure);
      }
    };
    return () -> {
      take(window, "the sends are not confirmed");
      producer.send(next(session, index), listener);
    };
  }

  private Sender transactedSender(int index) throws JMSException {
    Session session = connect(false).createSession(Session.SESSION_TRANSACTED);
    MessageProducer producer = producer(session);
    int batch = number("batch");
    return () -> {
      for (int i = 0; i < batch; i++) producer.send(next(session, index));
      session.commit();
    };
  }

  private Sender xaSender(int index) throws JMSException {
    XASession session = watch(coreFactory().createXAConnection()).createXASession();
    XAResource resource = session.getXAResource();
    MessageProducer producer = producer(session);
    int batch = number("batch");
    return () -> {
      byte[] id = ByteBuffer.allocate(12).putInt(run).putLong(System.nanoTime()).array();
      Xid xid = new Branch(1, id, new byte[] {(byte) index});
      resource.start(xid, XAResource.TMNOFLAGS);
      for (int i = 0; i < batch; i++) producer.send(next(session, index));
      resource.end(xid, XAResource.TMSUCCESS);
      resource.prepare(xid);
      resource.commit(xid, false);
    };
  }
}
