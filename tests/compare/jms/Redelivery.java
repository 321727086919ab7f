import jakarta.jms.*;
import java.util.*;
import java.util.concurrent.*;

/** What comes back, and with which delivery count, when a consumer stops in each way. */
class Redelivery extends Scenario {
  enum Ending { CLOSE_CONSUMER, CLOSE_SESSION, CLOSE_CONNECTION, CRASH }

  enum Unacknowledged { CLIENT, TRANSACTED }

  /** A consumer with a connection of its own. */
  class Worker {
    final Connection connection = connectToCrash(null);
    final Session session;
    final MessageConsumer consumer;

    Worker(Mode mode) throws Exception {
      session = connection.createSession(mode.code);
      consumer = session.createConsumer(queue);
    }

    void end(Ending ending) throws Exception {
      roundTrip(connection);
      switch (ending) {
        case CLOSE_CONSUMER -> {
          // A closed consumer's session keeps what the application was given, until that closes too.
          consumer.close();
          session.close();
        }
        case CLOSE_SESSION -> session.close();
        case CLOSE_CONNECTION -> connection.close();
        case CRASH -> crash(connection);
      }
    }

    void acknowledge(Message message) throws JMSException {
      if (session.getTransacted()) {
        session.commit();
      } else {
        message.acknowledge();
      }
    }

    void startAgain() throws Exception {
      // Core's recovery counts the first message that was only prefetched, so there must be no race for it.
      if (client.isCore()) await("all are delivered", () -> browse(queue).isEmpty());
      if (session.getTransacted()) {
        session.rollback();
      } else {
        session.recover();
      }
    }
  }

  static Mode mode(Unacknowledged mode) { return Mode.valueOf(mode.name()); }

  /**
   * After a crash, Artemis counts all unsettled deliveries or none, by chance. So those counts are left out.
   */
  static List<String> comparable(List<String> shown, Ending ending) {
    return ending == Ending.CRASH ? shown.stream().map(text -> text.split("#")[0]).toList() : shown;
  }

  public Object twoOfFourReceived(Mode mode, Ending ending) throws Exception {
    send(queue, "a", "b", "c", "d");
    Worker worker = new Worker(mode);
    next(worker.consumer, 2);
    worker.end(ending);
    return comparable(drain(queue, 2), ending);
  }

  public Object onlyPrefetched(Mode mode, Ending ending) throws Exception {
    send(queue, "first", "a", "b");
    Worker worker = new Worker(mode);
    worker.acknowledge(next(worker.consumer));
    worker.end(ending);
    return comparable(drain(queue, 2), ending);
  }

  public Object threeConsumersInTurn(Unacknowledged mode, Ending ending) throws Exception {
    send(queue, "a", "b");
    List<String> seen = new ArrayList<>();
    for (int round = 0; round < 3; round++) {
      Worker worker = new Worker(mode(mode));
      seen.add(show(next(worker.consumer)));
      worker.end(ending);
    }
    return result("seen", comparable(seen, ending), "left", comparable(drain(queue, 2), ending));
  }

  public Object recoverOrRollBack(Mode mode) throws Exception {
    send(queue, "a", "b", "c", "d");
    Worker worker = new Worker(mode);
    next(worker.consumer, 2);
    worker.startAgain();
    return show(available(worker.consumer, 2));
  }

  public Object recoverOrRollBackTwiceThenEnd(Unacknowledged mode, Ending ending) throws Exception {
    send(queue, "a", "b");
    Worker worker = new Worker(mode(mode));
    List<String> seen = new ArrayList<>();
    for (int round = 0; round < 2; round++) {
      seen.add(show(next(worker.consumer)));
      worker.startAgain();
    }
    seen.add(show(next(worker.consumer)));
    worker.end(ending);
    return result("seen", comparable(seen, ending), "left", comparable(drain(queue, 2), ending));
  }

  public Object consumerClosedAndSessionOpen(Unacknowledged mode) throws Exception {
    send(queue, "a", "b", "c");
    Worker worker = new Worker(mode(mode));
    Message first = next(worker.consumer);
    worker.consumer.close();
    List<String> meanwhile = drain(queue, 2);
    worker.acknowledge(first);
    worker.connection.close();
    return result("meanwhile", meanwhile, "left", drain(queue));
  }

  /** Each consumer ends as soon as it has the first message, until that message is gone. */
  void failOnPoison(Ending ending) throws Exception {
    send(queue, "poison", "a", "b");
    for (int round = 0; round < 15 && browse(queue).contains("poison"); round++) {
      Worker worker = new Worker(Mode.CLIENT);
      worker.consumer.receiveNoWait();
      worker.end(ending);
    }
  }

  public Object poisonMessageAndCleanCloses() throws Exception {
    failOnPoison(Ending.CLOSE_CONNECTION);
    List<String> left = drain(queue);
    return result("left", left, "dead", deadLetters(3 - left.size()));
  }

  /**
   * Whether Artemis counts a crash is chance, so the result says only if the others shared the first one's
   * fate.
   */
  public Object poisonMessageAndCrashes() throws Exception {
    failOnPoison(Ending.CRASH);
    List<String> left = comparable(drain(queue), Ending.CRASH);
    List<String> dead = deadLetters(3 - left.size());
    return left.size() == 3 || dead.size() == 3 ? "all three stay together"
                                                : result("left", left, "dead", dead);
  }

  public Object rolledBackUntilDead() throws Exception {
    send(queue, "poison", "a");
    Worker worker = new Worker(Mode.TRANSACTED);
    List<String> seen = new ArrayList<>();
    while (seen.size() < 15) {
      seen.add(show(next(worker.consumer)));
      if (!seen.get(seen.size() - 1).startsWith("poison")) break;
      worker.session.rollback();
    }
    return result("seen", seen, "dead", show(available(mineIn("DLQ"), 1)));
  }

  public Object recoveredManyTimes() throws Exception {
    send(queue, "a");
    Worker worker = new Worker(Mode.CLIENT);
    List<String> seen = new ArrayList<>();
    for (Message message; seen.size() < 12 && (message = worker.consumer.receiveNoWait()) != null;) {
      seen.add(show(message));
      worker.session.recover();
    }
    // A message that has stopped coming may still be on its way to the dead-letter queue.
    return result("seen", seen, "dead", deadLetters(seen.size() < 12 ? 1 : 0));
  }

  public Object listenerThrowsOnce() throws Exception {
    send(queue, "a");
    BlockingQueue<Message> calls = new LinkedBlockingQueue<>();
    CountDownLatch thrown = new CountDownLatch(1);
    new Worker(Mode.AUTO).consumer.setMessageListener(message -> {
      if (thrown.getCount() == 0) {
        calls.add(message);
        return;
      }
      thrown.countDown();
      throw new RuntimeException("the listener failed");
    });
    return show(calls.poll(PATIENCE_MS, TimeUnit.MILLISECONDS));
  }

  public Object consumerForEachMessage(Mode mode) throws Exception {
    for (int number = 0; number < 15; number++) send(queue, "m");
    Session own = session(mode);
    List<String> seen = new ArrayList<>();
    for (int number = 0; number < 15; number++) {
      try (MessageConsumer consumer = own.createConsumer(queue)) {
        Message message = consumer.receiveNoWait();
        if (message == null) break;
        seen.add(show(message));
        message.acknowledge();
        if (own.getTransacted()) own.commit();
      }
    }
    return result("received", seen.size(), "kinds", new TreeSet<>(seen), "dead", deadLetters(0).size());
  }
}
