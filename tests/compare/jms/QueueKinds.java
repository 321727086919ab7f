import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Last-value, non-destructive, ring and exclusive queues, and others that choose messages or consumers. */
class QueueKinds extends Scenario {
  enum Kept { PLAIN, LAST_VALUE }

  Queue kept(Kept kept) throws JMSException { return under(kept == Kept.PLAIN ? "kept" : "kept.last"); }

  MessageConsumer consumerOf(Queue from) throws JMSException {
    return session(Mode.AUTO).createConsumer(from);
  }

  public Object lastValue() throws Exception {
    send(under("last"), keyed("a1", "b1", "c1", "a2", "b2", "a3"));
    return result("browsed", browse(under("last")), "consumed", drain(under("last")));
  }

  public Object lastValueWithOtherKeys() throws Exception {
    send(under("last"), "none", "none again", text("number", "k", 1), text("text", "k", "1"),
        text("empty", "k", ""), text("empty again", "k", ""));
    return drain(under("last"));
  }

  public Object lastValueWithAWaitingConsumer() throws Exception {
    MessageConsumer consumer = consumerOf(under("last"));
    List<String> seen = new ArrayList<>();
    for (Object message : keyed("a1", "a2", "a3")) {
      send(under("last"), message);
      seen.add(show(next(consumer)));
    }
    return seen;
  }

  public Object lastValueInATransaction() throws Exception {
    Session worker = session(Mode.TRANSACTED);
    send(under("last"), keyed("a1", "b1"));
    send(worker, under("last"), keyed("a2"));
    worker.rollback();
    send(worker, under("last"), keyed("b2", "b3"));
    List<String> before = browse(under("last"));
    worker.commit();
    return result("before", before, "after", drain(under("last")));
  }

  public Object lastValueReplacedWhileHeld() throws Exception {
    Session worker = connectWithoutPrefetch().createSession(Mode.TRANSACTED.code);
    send(under("last"), keyed("a1"));
    next(worker.createConsumer(under("last")));
    send(under("last"), keyed("a2"));
    worker.rollback();
    worker.close();
    return drain(under("last"));
  }

  public Object lastValueScheduled() throws Exception {
    send(under("last"), keyed("a1"));
    MessageProducer producer = session.createProducer(under("last"));
    producer.setDeliveryDelay(3_600_000);
    producer.send((Message) keyed("a2")[0]);
    return drain(under("last"));
  }

  public Object lastValueSubscription() throws Exception {
    Topic prices = session.createTopic("last." + name);
    session.createSharedDurableConsumer(prices, name).close();
    send(prices, keyed("a1", "b1", "a2"));
    return available(session.createSharedDurableConsumer(prices, name));
  }

  public Object nonDestructive(Kept kept) throws Exception {
    send(kept(kept), keyed("a1", "b1", "a2"));
    List<String> first = bodies(available(consumerOf(kept(kept)), 0));
    return result("first", first, "second", bodies(available(consumerOf(kept(kept)), 0)), "browsed",
        browse(kept(kept)));
  }

  public Object nonDestructiveCounts(Kept kept) throws Exception {
    send(kept(kept), keyed("a1"));
    return List.of(drain(kept(kept)), drain(kept(kept)), drain(kept(kept)));
  }

  public Object nonDestructiveWithTwoWaiting(Kept kept) throws Exception {
    MessageConsumer one = consumerOf(kept(kept)), other = consumerOf(kept(kept));
    List<Object> seen = new ArrayList<>();
    for (Object message : keyed("a1", "a2")) {
      send(kept(kept), message);
      seen.add(List.of(bodies(available(one, 0)), bodies(available(other, 0))));
    }
    return seen;
  }

  public Object nonDestructiveStartedAgain(Kept kept, Redelivery.Unacknowledged mode) throws Exception {
    send(kept(kept), keyed("a1", "b1"));
    Session worker = session(Redelivery.mode(mode));
    MessageConsumer consumer = worker.createConsumer(kept(kept));
    next(consumer, 2);
    if (worker.getTransacted()) {
      worker.rollback();
    } else {
      worker.recover();
    }
    List<String> again = available(consumer);
    worker.close();
    return result("again", again, "later", bodies(available(consumerOf(kept(kept)), 0)));
  }

  public Object ring() throws Exception {
    send(under("ring"), "a", "b", "c", "d", "e");
    return result("kept", drain(under("ring")), "dead", deadLetters(0));
  }

  public Object ringWithHeldMessages() throws Exception {
    Session worker = connectWithoutPrefetch().createSession(Mode.TRANSACTED.code);
    send(under("ring"), "a", "b");
    next(worker.createConsumer(under("ring")), 2);
    send(under("ring"), "c", "d");
    List<String> waiting = browse(under("ring"));
    worker.close();
    return result("waiting", waiting, "after", bodies(available(consumerOf(under("ring")), 0)));
  }

  public Object ringWithPriorities() throws Exception {
    session.createProducer(under("ring")).send(text("low"), DeliveryMode.PERSISTENT, 0, 0);
    session.createProducer(under("ring")).send(text("high"), DeliveryMode.PERSISTENT, 9, 0);
    send(under("ring"), "a", "b");
    return drain(under("ring"));
  }

  Object handOver(Queue own) throws Exception {
    MessageConsumer first = consumerOf(own), second = consumerOf(own);
    send(own, "a", "b", "c", "d");
    List<Object> seen = new ArrayList<>(List.of(available(first).size(), available(second).size()));
    first.close();
    send(own, "e", "f");
    seen.add(available(second));
    return seen;
  }

  public Object exclusive() throws Exception { return handOver(under("exclusive")); }

  public Object exclusiveWithASelector() throws Exception {
    MessageConsumer first = session.createConsumer(under("exclusive"), "n = 1");
    MessageConsumer second = consumerOf(under("exclusive"));
    send(under("exclusive"), text("a", "n", 1), text("b", "n", 2), text("c", "n", 1));
    return List.of(available(first), available(second));
  }

  public Object ownSelector() throws Exception {
    Queue own = session.createQueue(set + "-filtered");
    send(own, text("a", "n", 1), text("b", "n", 2), "c");
    return result("kept", drain(own), "dead", deadLetters(0));
  }

  public Object selectorsOnOneAddress() throws Exception {
    String address = set + "-split";
    MessageProducer producer = session.createProducer(session.createQueue(address));
    for (int n : new int[] {0, 1, 2, 3, 4}) producer.send(text("" + n, "n", n));
    return List.of(drain(session.createQueue(address + "::" + address + "-low")),
        drain(session.createQueue(address + "::" + address + "-high")),
        drain(session.createQueue(address + "::" + address)));
  }

  public Object maxConsumers() throws Exception {
    MessageConsumer first = consumerOf(under("two"));
    consumerOf(under("two"));
    Object third = attempt(() -> consumerOf(under("two")));
    first.close();
    return result("third", third, "after one left", attempt(() -> consumerOf(under("two"))));
  }

  public Object browserBeyondMaxConsumers() throws Exception {
    consumerOf(under("two"));
    consumerOf(under("two"));
    return observe(() -> browse(under("two")));
  }

  public Object priorityInTheName() throws Exception {
    MessageConsumer low = consumerOf(queue), high = consumerOf(with("consumer-priority=5"));
    available(low);
    available(high);
    send(queue, "a", "b", "c", "d");
    return result("high", available(high).size(), "low", available(low).size());
  }

  /** NameOptions has the others, which Artemis reads only over Core. */
  public Object lastValueInTheName() throws Exception {
    send(with("last-value-key=k"), keyed("a1", "a2"));
    return drain(queue);
  }
}
