import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Transacted sessions. */
class Transactions extends Scenario {
  enum Ending { COMMIT, ROLLBACK, CLOSE_SESSION, CLOSE_CONNECTION, CRASH }

  enum Discharge { COMMIT, ROLLBACK }

  static void discharge(Session session, Discharge discharge) throws JMSException {
    if (discharge == Discharge.COMMIT) {
      session.commit();
    } else {
      session.rollback();
    }
  }

  public Object consumeAndSendToSeveral(Ending ending) throws Exception {
    Queue output = session.createQueue(name + "-output");
    MessageConsumer subscriber = session.createConsumer(topic);
    send(queue, "input");
    Connection connection = connectToCrash(null);
    Session own = connection.createSession(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue);
    next(consumer);
    send(own, output, "queued");
    send(own, topic, "published");
    List<String> before = browse(output);
    switch (ending) {
      case COMMIT -> own.commit();
      case ROLLBACK -> own.rollback();
      case CLOSE_SESSION -> own.close();
      case CLOSE_CONNECTION -> connection.close();
      case CRASH -> crash(connection);
    }
    if (ending != Ending.CRASH) connection.close();
    List<String> input = drain(queue, ending == Ending.COMMIT ? 0 : 1);
    return result("before", before, "input", input, "output", drain(output), "topic", available(subscriber));
  }

  public Object ownSendsAreHiddenUntilTheCommit() throws Exception {
    Session own = session(Mode.TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue);
    send(own, queue, "a");
    List<String> before = available(consumer);
    own.commit();
    return List.of(before, available(consumer));
  }

  public Object orderOfCommits() throws Exception {
    Session first = session(Mode.TRANSACTED);
    Session second = session(Mode.TRANSACTED);
    send(first, queue, "first 1");
    send(second, queue, "second 1");
    send(first, queue, "first 2");
    send(queue, "outside");
    second.commit();
    first.commit();
    return drain(queue);
  }

  public Object oneAfterAnother() throws Exception {
    Session own = session(Mode.TRANSACTED);
    own.commit();
    own.rollback();
    for (int n = 0; n < 6; n++) {
      send(own, queue, "" + n);
      discharge(own, Discharge.values()[n % 2]);
    }
    return drain(queue);
  }

  public Object twoSessionsOfOneConnection() throws Exception {
    Connection connection = connect();
    Session kept = connection.createSession(Session.SESSION_TRANSACTED);
    Session dropped = connection.createSession(Session.SESSION_TRANSACTED);
    send(kept, queue, "kept");
    send(dropped, queue, "dropped");
    dropped.rollback();
    kept.commit();
    return drain(queue);
  }

  public Object consumerClosedFirst(Discharge discharge) throws Exception {
    send(queue, "a", "b");
    Session own = session(Mode.TRANSACTED);
    try (MessageConsumer consumer = own.createConsumer(queue)) {
      next(consumer);
    }
    discharge(own, discharge);
    return drain(queue);
  }

  public Object fromTwoQueues(Discharge discharge) throws Exception {
    Queue other = session.createQueue(name + "-other");
    send(queue, "a");
    send(other, "b");
    Session own = session(Mode.TRANSACTED);
    next(own.createConsumer(queue));
    next(own.createConsumer(other));
    discharge(own, discharge);
    own.close();
    return List.of(drain(queue), drain(other));
  }

  public Object rolledBackGoesToAnotherConsumerInOrder() throws Exception {
    send(queue, "a", "b", "c", "d");
    Session own = connectWithoutPrefetch().createSession(Session.SESSION_TRANSACTED);
    next(own.createConsumer(queue), 3);
    own.rollback();
    return drain(queue, 4);
  }

  public Object thousandMessages(Discharge discharge) throws Exception {
    Session own = session(Mode.TRANSACTED);
    List<String> bodies = new ArrayList<>();
    for (int n = 0; n < 1000; n++) bodies.add("" + n);
    send(own, queue, bodies.toArray());
    own.commit();
    boolean inOrder = bodies(next(own.createConsumer(queue), 1000)).equals(bodies);
    discharge(own, discharge);
    own.close();
    return result("in order", inOrder, "left", drain(queue, discharge == Discharge.COMMIT ? 0 : 1000).size());
  }

  public Object anonymousProducer(Discharge discharge) throws Exception {
    MessageConsumer subscriber = session.createConsumer(topic);
    Session own = session(Mode.TRANSACTED);
    MessageProducer producer = own.createProducer(null);
    producer.send(queue, text("queued"));
    producer.send(topic, text("published"));
    discharge(own, discharge);
    return List.of(drain(queue), available(subscriber));
  }

  public Object withPriorityDelayAndExpiry() throws Exception {
    Session own = session(Mode.TRANSACTED);
    MessageProducer producer = own.createProducer(queue);
    producer.send(text("low"), DeliveryMode.PERSISTENT, 1, 0);
    producer.send(text("expired"), DeliveryMode.PERSISTENT, 9, 1);
    producer.send(text("high"), DeliveryMode.NON_PERSISTENT, 8, 0);
    producer.setDeliveryDelay(3_600_000);
    producer.send(text("delayed"));
    Thread.sleep(20);
    own.commit();
    return result("delivered", drain(queue), "expired", bodies(available(mineIn("ExpiryQueue"), 1)));
  }

  public Object delayedIsNeverEarly() throws Exception {
    Session own = session(Mode.TRANSACTED);
    MessageProducer producer = own.createProducer(topic);
    MessageConsumer subscriber = session.createConsumer(topic);
    producer.setDeliveryDelay(300);
    producer.send(text("rolled back"));
    own.rollback();
    producer.send(text("committed"));
    own.commit();
    Message message = next(subscriber);
    return result("body", show(message), "early", System.currentTimeMillis() < message.getJMSDeliveryTime());
  }

  public Object groupStaysThroughARollback() throws Exception {
    Session own = connectWithoutPrefetch().createSession(Session.SESSION_TRANSACTED);
    MessageConsumer owner = own.createConsumer(queue);
    for (String body : List.of("1", "2", "3")) send(queue, text(body, "JMSXGroupID", "g"));
    next(owner, 2);
    MessageConsumer other = session.createConsumer(queue);
    own.rollback();
    return result("other", available(other), "owner", available(owner));
  }

  public Object groupGoesOnAfterADeadLetter() throws Exception {
    for (String body : List.of("poison", "2", "3")) send(queue, text(body, "JMSXGroupID", "g"));
    Session own = session(Mode.TRANSACTED);
    MessageConsumer owner = own.createConsumer(queue);
    String body = show(next(owner));
    MessageConsumer other = session.createConsumer(queue);
    for (int attempts = 0; attempts < 15 && body.startsWith("poison"); attempts++) {
      own.rollback();
      body = show(next(owner));
    }
    return result(
        "owner", List.of(body, show(next(owner))), "other", available(other), "dead", deadLetters(1));
  }

  public Object groupMovesInOrderWhenItsSessionCloses() throws Exception {
    for (String body : List.of("1", "2", "3")) send(queue, text(body, "JMSXGroupID", "g"));
    Session own = session(Mode.TRANSACTED);
    next(own.createConsumer(queue), 2);
    MessageConsumer other = session.createConsumer(queue);
    own.close();
    List<String> moved = show(available(other, 3));
    // The Core client closes the consumer before it rolls back, so what was only prefetched may come first.
    if (client.isCore()) Collections.sort(moved);
    return moved;
  }

  public Object groupsAreNotSplit() throws Exception {
    List<MessageConsumer> consumers = new ArrayList<>();
    for (int n = 0; n < 3; n++) consumers.add(session(Mode.TRANSACTED).createConsumer(queue));
    Session batch = session(Mode.TRANSACTED);
    for (int n = 0; n < 20; n++) send(batch, queue, text("" + n, "JMSXGroupID", "g" + n % 5));
    batch.commit();
    // One line for each group at each consumer, so that a split group shows as two.
    List<String> lines = new ArrayList<>();
    for (MessageConsumer consumer : consumers) {
      Map<String, String> groups = new TreeMap<>();
      for (Message message : available(consumer, 0)) {
        groups.merge(message.getStringProperty("JMSXGroupID"), " " + show(message), String::concat);
      }
      groups.forEach((group, bodies) -> lines.add(group + bodies));
    }
    Collections.sort(lines);
    return lines;
  }
}
