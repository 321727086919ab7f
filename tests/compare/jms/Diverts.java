import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** The diverts of policies.toml. Artemis does not create a divert's target, so its consumer comes first. */
class Diverts extends Scenario {
  /** A divert that moves is exclusive. */
  enum Way {
    COPY,
    MOVE;

    String word() { return name().toLowerCase(Locale.ROOT); }
  }

  Queue own(String word) throws JMSException { return session.createQueue(set + "-" + word); }

  Topic ownTopic(String word) throws JMSException { return session.createTopic(set + "-" + word); }

  List<MessageConsumer> consumers(String... words) throws JMSException {
    List<MessageConsumer> consumers = new ArrayList<>();
    for (String word : words) consumers.add(session.createConsumer(own(word)));
    return consumers;
  }

  static List<List<String>> received(List<MessageConsumer> consumers) throws Exception {
    List<List<String>> received = new ArrayList<>();
    for (MessageConsumer consumer : consumers) received.add(available(consumer));
    return received;
  }

  /** Sends to the first queue, and returns what each has then. */
  List<List<String>> spread(String... words) throws Exception {
    List<MessageConsumer> consumers = consumers(words);
    send(own(words[0]), text("a", "n", 1), text("b", "n", 2), text("c", "n", 1));
    return received(consumers);
  }

  Message diverted(String word) throws Exception {
    MessageConsumer consumer = session.createConsumer(own(word + "-to"));
    send(own(word), "a");
    return next(consumer);
  }

  public Object plain(Way way) throws Exception { return spread(way.word(), way.word() + "-to"); }

  public Object withASelector(Way way) throws Exception {
    return spread("select-" + way.word(), "select-" + way.word() + "-to");
  }

  public Object chain() throws Exception { return spread("chain", "chain-2", "chain-3"); }

  public Object exclusiveBesideAnother() throws Exception { return spread("mixed", "mixed-1", "mixed-2"); }

  public Object twoExclusive() throws Exception { return spread("rivals", "rivals-1", "rivals-2"); }

  public Object fromAPattern() throws Exception { return spread("wild.a", "wild-to"); }

  public Object inATransaction(Way way) throws Exception {
    String word = "commit-" + way.word();
    List<MessageConsumer> consumers = consumers(word, word + "-to");
    Session worker = session(Mode.TRANSACTED);
    send(worker, own(word), "rolled back");
    worker.rollback();
    send(worker, own(word), "a", "b");
    Object before = received(consumers);
    worker.commit();
    return result("before", before, "after", received(consumers));
  }

  public Object duplicateId(Way way) throws Exception {
    String word = "repeat-" + way.word();
    List<MessageConsumer> consumers = consumers(word, word + "-to");
    send(own(word), text("a", "_AMQ_DUPL_ID", "1"), text("again", "_AMQ_DUPL_ID", "1"));
    return received(consumers);
  }

  public Object destination(Way way) throws Exception {
    return nameOf(diverted("seen-" + way.word()).getJMSDestination()).replace(set, "SET");
  }

  public Object origin() throws Exception {
    return String.valueOf(diverted("origin").getStringProperty("_AMQ_ORIG_ADDRESS")).replace(set, "SET");
  }

  public Object selectedByOrigin() throws Exception {
    MessageConsumer consumer =
        session.createConsumer(own("by-origin-to"), "_AMQ_ORIG_ADDRESS = '" + set + "-by-origin'");
    send(own("by-origin"), "a");
    return available(consumer);
  }

  Object publish(String word) throws Exception {
    List<MessageConsumer> consumers =
        List.of(session.createConsumer(ownTopic(word)), session.createConsumer(own(word + "-to")));
    send(ownTopic(word), "a", "b");
    return received(consumers);
  }

  public Object topicToQueue() throws Exception { return publish("topic"); }

  public Object topicToQueueWithoutAKind() throws Exception { return publish("topic-plain"); }

  public Object topicWithoutSubscribers() throws Exception {
    send(ownTopic("unread"), "a");
    return drain(own("unread-to"));
  }

  public Object queueToTopic() throws Exception {
    Topic to = ownTopic("to-topic-to");
    List<MessageConsumer> consumers = List.of(
        session.createConsumer(own("to-topic")), session.createConsumer(to), session.createConsumer(to));
    send(own("to-topic"), "a");
    return received(consumers);
  }

  public Object toAnUnknownAddress() throws Exception {
    send(own("missing"), "a");
    return received(consumers("missing", "missing-to"));
  }

  public Object qualifiedSend() throws Exception {
    List<MessageConsumer> consumers = consumers("qualified", "qualified-to");
    send(own("qualified::" + set + "-qualified"), "a");
    return received(consumers);
  }

  public Object anonymousProducer() throws Exception {
    List<MessageConsumer> consumers = consumers("anonymous", "anonymous-to");
    session.createProducer(null).send(own("anonymous"), text("a"));
    return received(consumers);
  }

  public Object toAFullQueue() throws Exception {
    Queue to = session.createQueue("refuse." + set + "-full-to");
    MessageProducer producer = session.createProducer(own("full"));
    offer(session.createProducer(to), "1", "2", "3", "4");
    return result(
        "sent", offer(producer, "a"), "source", drain(own("full")), "diverted", drain(to).contains("a"));
  }
}
