import jakarta.jms.*;
import java.util.*;

/** Core's own acknowledgement modes, and acknowledgements whose consumer has gone. */
class Acknowledgements extends CoreScenario {
  enum Ending { CLOSE_SESSION, CLOSE_CONNECTION, CRASH }

  enum Outcome { COMMIT, ROLLBACK, CLOSE_SESSION, CRASH }

  void end(Connection connection, Session own, Ending ending) throws Exception {
    switch (ending) {
      case CLOSE_SESSION -> own.close();
      case CLOSE_CONNECTION -> connection.close();
      case CRASH -> crash(connection);
    }
  }

  public Object individualOutOfOrder(Ending ending) throws Exception {
    send(queue, "a", "b", "c", "d", "e");
    Connection connection = connectToCrash(null);
    Session own = connection.createSession(false, INDIVIDUAL_ACKNOWLEDGE);
    List<Message> messages = next(own.createConsumer(queue), 4);
    messages.get(3).acknowledge();
    messages.get(1).acknowledge();
    end(connection, own, ending);
    List<Message> left = available(session.createConsumer(queue), 3);
    return ending == Ending.CRASH ? bodies(left) : show(left);
  }

  public Object individualThenRecover() throws Exception {
    send(queue, "a", "b", "c", "d");
    Session own = connect().createSession(false, INDIVIDUAL_ACKNOWLEDGE);
    MessageConsumer consumer = own.createConsumer(queue);
    next(consumer, 3).get(1).acknowledge();
    own.recover();
    return show(available(consumer, 3));
  }

  /** Without blocking, it is chance which later call gets Artemis's error. */
  Session blockingIndividual() throws JMSException {
    return connectWith("blockOnAcknowledge=true").createSession(false, INDIVIDUAL_ACKNOWLEDGE);
  }

  public Object individualTwice() throws Exception {
    send(queue, "a", "b");
    Session own = blockingIndividual();
    Message first = next(own.createConsumer(queue));
    first.acknowledge();
    Object again = attempt(first::acknowledge);
    own.close();
    return result("again", again, "left", bodies(available(session.createConsumer(queue), 1)));
  }

  public Object individualAfterItsConsumerClosed() throws Exception {
    send(queue, "a", "b", "c");
    Session own = blockingIndividual();
    MessageConsumer consumer = own.createConsumer(queue);
    Message second = next(consumer, 2).get(1);
    consumer.close();
    Object acknowledged = attempt(second::acknowledge);
    own.close();
    return result("acknowledged", acknowledged, "left", drain(queue));
  }

  /** What was only prefetched is lost too. */
  public Object preAcknowledged(Ending ending) throws Exception {
    send(queue, "a", "b", "c");
    Connection connection = connectToCrash(null);
    Session own = connection.createSession(false, PRE_ACKNOWLEDGE);
    String first = show(next(own.createConsumer(queue)));
    await("the queue is empty", () -> Client.query(session, name).getMessageCount() == 0);
    end(connection, own, ending);
    return result("first", first, "left", drain(queue));
  }

  public Object preAcknowledgedWithoutPrefetch() throws Exception {
    send(queue, "a", "b", "c");
    Session own = connectWithoutPrefetch().createSession(false, PRE_ACKNOWLEDGE);
    String first = show(next(own.createConsumer(queue)));
    own.close();
    return result("first", first, "left", drain(queue));
  }

  public Object preAcknowledgedThenRecover() throws Exception {
    send(queue, "a", "b");
    Session own = connect().createSession(false, PRE_ACKNOWLEDGE);
    MessageConsumer consumer = own.createConsumer(queue);
    next(consumer, 2);
    own.recover();
    return available(consumer);
  }

  public Object preAcknowledgedBrowser() throws Exception {
    send(queue, "a", "b");
    Session own = connect().createSession(false, PRE_ACKNOWLEDGE);
    Enumeration<?> browsed = own.createBrowser(queue).getEnumeration();
    return result("browsed", Collections.list(browsed).size(), "left", drain(queue));
  }

  public Object preAcknowledgedByTheUrl(Mode mode) throws Exception {
    send(queue, "a", "b");
    Session own = connectWith("preAcknowledge=true").createSession(mode.code);
    next(own.createConsumer(queue), 2);
    own.close();
    return drain(queue);
  }

  public Object blocking(Mode mode) throws Exception {
    send(queue, "a", "b", "c");
    Session own = connectWith("blockOnAcknowledge=true").createSession(mode.code);
    next(own.createConsumer(queue), 2).get(1).acknowledge();
    if (own.getTransacted()) own.commit();
    own.close();
    return drain(queue);
  }

  /** The client reorders its buffer by priority, so it must acknowledge each message by itself. */
  public Object overtakenInTheBuffer(Mode mode) throws Exception {
    Session own = session(mode);
    MessageConsumer consumer = own.createConsumer(queue);
    MessageProducer producer = session.createProducer(queue);
    producer.send(text("low"), DeliveryMode.PERSISTENT, 1, 0);
    producer.send(text("high"), DeliveryMode.PERSISTENT, 9, 0);
    await("both are delivered", () -> browse(queue).isEmpty());
    settle(own);
    Message message = next(consumer);
    message.acknowledge();
    if (own.getTransacted()) own.commit();
    own.close();
    // Nothing shows that the second has reached the buffer, so either may have been first.
    List<String> all = new ArrayList<>(drain(queue, 1));
    all.add(show(message));
    Collections.sort(all);
    return all;
  }

  public Object outliveTheirConsumers(Outcome outcome) throws Exception {
    send(queue, "a", "b", "c");
    Connection connection = connectToCrash(null);
    Session own = connection.createSession(Session.SESSION_TRANSACTED);
    List<String> received = new ArrayList<>();
    while (received.size() < 2) {
      try (MessageConsumer consumer = own.createConsumer(queue)) {
        received.add(show(next(consumer)));
      }
    }
    List<String> meanwhile = drain(queue, 1);
    switch (outcome) {
      case COMMIT -> own.commit();
      case ROLLBACK -> own.rollback();
      case CLOSE_SESSION -> own.close();
      case CRASH -> crash(connection);
    }
    List<String> left = drain(queue, outcome == Outcome.COMMIT ? 0 : 2);
    return result("received", received, "meanwhile", meanwhile, "left", left);
  }

  /** Closing the consumer deletes the queue that the message came from. */
  public Object outliveTheirSubscription(Transactions.Discharge discharge) throws Exception {
    Session own = session(Mode.TRANSACTED);
    try (MessageConsumer consumer = own.createConsumer(topic)) {
      send(topic, "a");
      next(consumer);
    }
    send(own, queue, "output");
    return result("discharge", attempt(() -> Transactions.discharge(own, discharge)), "output", drain(queue));
  }

  public Object outliveADurableSubscriber(Transactions.Discharge discharge) throws Exception {
    Session own = connectAs(name).createSession(Session.SESSION_TRANSACTED);
    try (MessageConsumer consumer = own.createDurableConsumer(topic, "sub")) {
      send(topic, "a", "b");
      next(consumer);
    }
    Transactions.discharge(own, discharge);
    return available(own.createDurableConsumer(topic, "sub"));
  }

  /**
   * The client finds the message expired in its buffer, unless the broker was slow enough to see it first.
   */
  public Object expiredInTheBuffer() throws Exception {
    MessageConsumer consumer = session(Mode.AUTO).createConsumer(queue);
    Message old = text("old");
    session.createProducer(queue).send(old, DeliveryMode.PERSISTENT, 4, 300);
    send(queue, "new");
    await("it has expired", () -> System.currentTimeMillis() > old.getJMSExpiration());
    List<String> delivered = show(available(consumer, 1));
    return result("delivered", delivered, "expired", bodies(available(mineIn("ExpiryQueue"), 1)));
  }
}
