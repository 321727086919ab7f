import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** The policies that policies.toml sets by pattern: failures, creation, deletion and limits. */
class Patterns extends Scenario {
  enum Layer {
    ANY_WORDS("layers.a.b.NAME"),
    ONE_WORD("layers.a.NAME"),
    PLAIN_WORD("layers.word.NAME"),
    PLAIN_ADDRESS("layers.word.SET"),
    TWO_FIELDS("layers.other.NAME"),
    WORD_OR_STARS("layers.long.NAME"),
    FIRST_DIFFERENCE("layers.late.early.NAME");

    final String address;

    Layer(String address) { this.address = address; }
  }

  enum Cause { FAILURE, EXPIRY }

  enum Naming { QUALIFIED_QUEUE, QUALIFIED_TOPIC, BARE }

  enum Full { REFUSE, DROP }

  /** Sends a message and rolls it back that many times. Returns when each delivery came, in ms. */
  List<Long> fail(Queue from, String body, int times) throws Exception {
    send(from, body);
    List<Long> arrivals = new ArrayList<>();
    try (Session worker = session(Mode.TRANSACTED)) {
      MessageConsumer consumer = worker.createConsumer(from);
      while (arrivals.size() < times) {
        next(consumer);
        arrivals.add(System.nanoTime() / 1_000_000);
        worker.rollback();
      }
    }
    return arrivals;
  }

  public Object precedence(Layer layer) throws Exception {
    Queue own = session.createQueue(layer.address.replace("NAME", name).replace("SET", set));
    MessageConsumer outer = mineIn("layers-outer"), inner = mineIn("layers-inner");
    send(own, "a");
    Session worker = session(Mode.TRANSACTED);
    int deliveries = 0;
    for (; deliveries < 12; deliveries++) {
      // Only a new consumer is sure to be behind the rollback.
      try (MessageConsumer consumer = worker.createConsumer(own)) {
        if (consumer.receiveNoWait() == null) break;
      }
      worker.rollback();
    }
    List<String> dead = new ArrayList<>();
    await("the message is dead", () -> {
      if (outer.receiveNoWait() != null) dead.add("outer");
      if (inner.receiveNoWait() != null) dead.add("inner");
      return !dead.isEmpty();
    });
    return result("deliveries", deliveries, "dead in", dead);
  }

  void lose(Queue from, Cause cause, String body) throws Exception {
    if (cause == Cause.FAILURE) {
      fail(from, body, 1);
      return;
    }
    session.createProducer(from).send(text(body), DeliveryMode.PERSISTENT, 4, 1);
    Thread.sleep(20);
    drain(from);
  }

  Destination graveOf(Cause cause, Naming naming) throws JMSException {
    String own = (cause == Cause.FAILURE ? "DLQ" : "EXP") + ".each." + name;
    String qualified = (cause == Cause.FAILURE ? "DLA::" : "EXA::") + own;
    if (naming == Naming.QUALIFIED_TOPIC) return session.createTopic(qualified);
    return session.createQueue(naming == Naming.BARE ? own : qualified);
  }

  public Object ownQueueAfterTheFirst(Cause cause, Naming naming) throws Exception {
    lose(under("each"), cause, "a");
    lose(under("each"), cause, "b");
    return observe(() -> bodies(available(session.createConsumer(graveOf(cause, naming)), 2)));
  }

  /**
   * On Artemis, a queue that a consumer creates takes all of its address, so each has an address to itself.
   */
  public Object ownQueueBeforeTheFirst(Cause cause, Destinations.Kind kind) throws Exception {
    String word = set + "-" + kind.name().toLowerCase(Locale.ROOT);
    Queue from = under("early-" + word);
    String qualified =
        (cause == Cause.FAILURE ? "DLA-" + word + "::DLQ." : "EXA-" + word + "::EXP.") + from.getQueueName();
    MessageConsumer consumer = session.createConsumer(
        kind == Destinations.Kind.QUEUE ? session.createQueue(qualified) : session.createTopic(qualified));
    lose(from, cause, "a");
    lose(from, cause, "b");
    return bodies(available(consumer, 2));
  }

  public Object originOfADeadLetter() throws Exception {
    lose(under("each"), Cause.FAILURE, "a");
    Message dead = next(session.createConsumer(graveOf(Cause.FAILURE, Naming.QUALIFIED_TOPIC)));
    return String.valueOf(dead.getStringProperty("_AMQ_ORIG_ADDRESS")).replace(name, "NAME");
  }

  public Object backOff() throws Exception {
    List<Long> at = fail(under("backoff"), "a", 4);
    List<Boolean> waited = new ArrayList<>();
    for (int n = 0; n < 3; n++) waited.add(at.get(n + 1) - at.get(n) >= (50 << n) - 5);
    return result("waited", waited, "dead", deadLetters(1));
  }

  /** Without its limit, the second delay would outlast the scenario's patience. */
  public Object longestDelay() throws Exception {
    List<Long> at = fail(under("capped"), "a", 3);
    return result("waited", at.get(2) - at.get(1) >= 145, "dead", deadLetters(1));
  }

  Destination closed(Destinations.Kind kind) throws JMSException {
    return kind == Destinations.Kind.QUEUE ? under("closed") : session.createTopic("closed." + name);
  }

  public Object noAutoCreate(Destinations.Kind kind) throws Exception {
    return result("producer", attempt(() -> send(closed(kind), "a")), "anonymous",
        attempt(() -> session.createProducer(null).send(closed(kind), text("a"))), "consumer",
        observe(() -> drain(closed(kind))));
  }

  public Object exceptionsToNoAutoCreate() throws Exception {
    Queue declared = session.createQueue("closed." + set + "-declared");
    send(declared, "a");
    send(under("closed.open"), "b");
    return List.of(drain(declared), drain(under("closed.open")));
  }

  public Object autoDeleteKeepsMessages() throws Exception {
    MessageConsumer consumer = session.createConsumer(under("fleeting"), "n = 1");
    send(under("fleeting"), "a");
    consumer.close();
    Thread.sleep(300);
    return drain(under("fleeting"));
  }

  public Object producerOutlastsAutoDelete() throws Exception {
    MessageProducer producer = session.createProducer(under("fleeting"));
    MessageConsumer consumer = session.createConsumer(under("fleeting"));
    producer.send(text("a"));
    next(consumer);
    consumer.close();
    Thread.sleep(1200);
    return result("sent", attempt(() -> producer.send(text("b"))), "received", drain(under("fleeting")));
  }

  public Object full(Full full) throws Exception {
    Queue own = under(full.name().toLowerCase(Locale.ROOT));
    MessageProducer producer = session.createProducer(own);
    List<Object> sent = offer(producer, "a", "b", "c", "d", "e");
    List<String> kept = drain(own);
    await("there is room again",
        () -> attempt(() -> producer.send(text("f"))).equals("ok") && !browse(own).isEmpty());
    return result("sent", sent, "kept", kept);
  }

  public Object fullInATransaction(Full full) throws Exception {
    Queue own = under(full.name().toLowerCase(Locale.ROOT));
    Session worker = session(Mode.TRANSACTED);
    MessageProducer producer = worker.createProducer(own);
    offer(session.createProducer(own), "a", "b", "c", "d");
    send(worker, queue, "elsewhere");
    Object outcome = attempt(() -> {
      producer.send(text("e"));
      worker.commit();
    });
    return result("committed", outcome, "kept", drain(own), "elsewhere", drain(queue));
  }
}
