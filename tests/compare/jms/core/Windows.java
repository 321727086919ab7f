import jakarta.jms.*;
import java.util.*;
import java.util.concurrent.*;

/** Flow control for consumers and producers, and the confirmation of sends. */
class Windows extends CoreScenario {
  enum Consumer {
    ZERO(0),
    ONE_BYTE(1),
    SMALL(2048),
    UNLIMITED(-1);

    final int bytes;

    Consumer(int bytes) { this.bytes = bytes; }
  }

  enum Extreme { ZERO, UNLIMITED }

  enum Producer {
    SMALL(1024),
    UNLIMITED(-1);

    final int bytes;

    Producer(int bytes) { this.bytes = bytes; }
  }

  enum Confirmation {
    NONE(-1),
    SMALL(1024),
    WIDE(1 << 20);

    final int bytes;

    Confirmation(int bytes) { this.bytes = bytes; }
  }

  Connection connect(Consumer window) throws JMSException {
    return connectWith("consumerWindowSize=" + window.bytes);
  }

  Connection connect(Confirmation window) throws JMSException {
    return connectWith("confirmationWindowSize=" + window.bytes);
  }

  /** Texts below and above a small window, and one that is a large message. */
  static List<String> mixedSizes() {
    List<String> bodies = new ArrayList<>();
    for (int n = 0; n < 20; n++) bodies.add(n + "x".repeat(n == 10 ? 120_000 : n % 4 * 500));
    return bodies;
  }

  void fill(Object... bodies) throws JMSException {
    Session batch = session(Mode.TRANSACTED);
    send(batch, queue, bodies);
    batch.commit();
  }

  /** Reads each body before the next receive, which would discard a large one. */
  static List<String> read(MessageConsumer consumer, int count) throws Exception {
    List<String> bodies = new ArrayList<>();
    while (bodies.size() < count) bodies.add(show(next(consumer)));
    return bodies;
  }

  public Object consumerGetsAll(Consumer window) throws Exception {
    fill(mixedSizes().toArray());
    MessageConsumer consumer = connect(window).createSession().createConsumer(queue);
    return result("in order", read(consumer, 20).equals(mixedSizes()), "more", available(consumer));
  }

  public Object listenerGetsAll(Consumer window) throws Exception {
    fill(mixedSizes().toArray());
    BlockingQueue<Object> heard = new LinkedBlockingQueue<>();
    MessageConsumer consumer = connect(window).createSession().createConsumer(queue);
    consumer.setMessageListener(message -> heard.add(observe(() -> show(message))));
    await("the listener has all", () -> heard.size() >= 20);
    return List.copyOf(heard).equals(mixedSizes());
  }

  /** With a small window the client's credit races its request, and it may end the enumeration early. */
  public Object browserSeesAll(Extreme extreme) throws Exception {
    Consumer window = Consumer.valueOf(extreme.name());
    fill(numbers(20));
    List<String> bodies = new ArrayList<>();
    Enumeration<?> messages = connect(window).createSession().createBrowser(queue).getEnumeration();
    while (messages.hasMoreElements()) bodies.add(((Message) messages.nextElement()).getBody(String.class));
    return bodies.equals(List.of(numbers(20)));
  }

  /** Each message is larger than a small window, so the size of the headers does not matter. */
  public Object leftForAnotherConsumer(Consumer window) throws Exception {
    fill(Collections.nCopies(6, "x".repeat(2000)).toArray());
    Session own = connect(window).createSession();
    MessageConsumer first = own.createConsumer(queue);
    int prefetched = window == Consumer.ZERO ? 0 : window == Consumer.UNLIMITED ? 6 : 1;
    settle(own);
    // A browser sees only what no consumer holds.
    await("the first has prefetched", () -> browse(queue).size() <= 6 - prefetched);
    return result("other", drain(queue).size(), "first", available(first, prefetched).size());
  }

  public Object rollbackKeepsTheCredit(Consumer window) throws Exception {
    fill(numbers(6));
    Session own = connect(window).createSession(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue);
    for (int round = 0; round < 3; round++) {
      next(consumer, 2);
      own.rollback();
    }
    return show(available(consumer, 6));
  }

  /** A receive that found nothing must leave no credit behind. */
  public Object zeroAfterAnEmptyReceive() throws Exception {
    Session own = connect(Consumer.ZERO).createSession();
    MessageConsumer idle = own.createConsumer(queue);
    List<String> empty = Arrays.asList(show(idle.receiveNoWait()), show(idle.receive(1)));
    settle(own);
    send(queue, "a", "b");
    List<String> other = drain(queue);
    send(queue, "c");
    return result("empty", empty, "other", other, "later", show(next(idle)));
  }

  public Object producerSendsAll(Producer window, Mode mode) throws Exception {
    Session own = connectWith("producerWindowSize=" + window.bytes).createSession(mode.code);
    send(own, queue, mixedSizes().toArray());
    if (own.getTransacted()) own.commit();
    return read(session.createConsumer(queue), 20).equals(mixedSizes());
  }

  public Object producerForSeveralAddresses(Producer window) throws Exception {
    MessageConsumer subscriber = session.createConsumer(topic);
    Session own = connectWith("producerWindowSize=" + window.bytes).createSession();
    MessageProducer producer = own.createProducer(null);
    for (int n = 0; n < 20; n++) producer.send(n % 2 == 0 ? queue : topic, text("x".repeat(400)));
    return List.of(drain(queue).size(), available(subscriber).size());
  }

  /** As by default, these sends want no answer. */
  public Object producerThatDoesNotWait(Producer window) throws Exception {
    String options =
        "blockOnNonDurableSend=false&blockOnDurableSend=false&producerWindowSize=" + window.bytes;
    MessageProducer producer = connectWith(options).createSession().createProducer(queue);
    for (int n = 0; n < 50; n++) {
      producer.send(text("" + n), n < 25 ? DeliveryMode.NON_PERSISTENT : DeliveryMode.PERSISTENT, 4, 0);
    }
    return read(session.createConsumer(queue), 50).equals(List.of(numbers(50)));
  }

  /** Sends with completion listeners, and returns what they were told. */
  Object complete(Session own, int deliveryMode, List<Message> messages) throws Exception {
    Map<Integer, String> outcomes = new ConcurrentHashMap<>();
    MessageProducer producer = own.createProducer(queue);
    producer.setDeliveryMode(deliveryMode);
    for (int n = 0; n < messages.size(); n++) {
      int number = n;
      producer.send(messages.get(n), new CompletionListener() {
        public void onCompletion(Message message) { outcomes.putIfAbsent(number, "completed"); }

        public void onException(Message message, Exception failure) { outcomes.put(number, "failed"); }
      });
    }
    if (own.getTransacted()) own.commit();
    await("every listener is called", () -> outcomes.size() == messages.size());
    return new TreeSet<>(outcomes.values());
  }

  List<Message> texts(Object... bodies) throws JMSException {
    List<Message> messages = new ArrayList<>();
    for (Object body : bodies) messages.add(text((String) body));
    return messages;
  }

  public Object completion(Confirmation window, Messages.Delivery delivery) throws Exception {
    Object outcomes = complete(connect(window).createSession(), delivery.code, texts(numbers(30)));
    boolean stored = read(session.createConsumer(queue), 30).equals(List.of(numbers(30)));
    return result("outcomes", outcomes, "stored", stored);
  }

  /** It waits for the messages, since client 2.19 can take the answer to a send for that to its commit. */
  public Object completionInATransaction(Confirmation window) throws Exception {
    Session own = connect(window).createSession(Session.SESSION_TRANSACTED);
    return result(
        "outcomes", complete(own, DeliveryMode.PERSISTENT, texts("a", "b")), "stored", drain(queue, 2));
  }

  public Object completionOfALargeMessage(Confirmation window) throws Exception {
    String body = Samples.noise(200_000);
    Object outcomes = complete(connect(window).createSession(), DeliveryMode.PERSISTENT, texts(body));
    return result("outcomes", outcomes, "stored", show(next(session.createConsumer(queue))).equals(body));
  }

  public Object completionOfADuplicate(Confirmation window) throws Exception {
    Session own = connect(window).createSession();
    List<Message> messages =
        List.of(text("first", "_AMQ_DUPL_ID", "x"), text("again", "_AMQ_DUPL_ID", "x"), text("last"));
    return result("outcomes", complete(own, DeliveryMode.PERSISTENT, messages), "stored", drain(queue, 2));
  }

  /** The client blocks once a window of its packets, of whatever kind, is unconfirmed. */
  public Object confirmationOfBlockingCalls(Confirmation window) throws Exception {
    Session own = connect(window).createSession(Session.CLIENT_ACKNOWLEDGE);
    send(own, queue, mixedSizes().toArray());
    MessageConsumer consumer = own.createConsumer(queue);
    List<String> bodies = new ArrayList<>();
    while (bodies.size() < 20) {
      Message message = next(consumer);
      bodies.add(show(message));
      message.acknowledge();
    }
    own.close();
    return result("in order", bodies.equals(mixedSizes()), "left", drain(queue).size());
  }
}
