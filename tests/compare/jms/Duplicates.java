import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Duplicate IDs, mostly in transactions. */
class Duplicates extends Scenario {
  Message withId(String body, String id) throws JMSException { return text(body, "_AMQ_DUPL_ID", id); }

  /** Sends in one transaction, and returns how that went. */
  Object commit(Session own, Destination destination, Object... messages) {
    return attempt(() -> {
      send(own, destination, messages);
      own.commit();
    });
  }

  public Object outsideATransaction() throws Exception {
    Object sent = attempt(() -> send(queue, withId("first", "x"), withId("again", "x")));
    return result("sent", sent, "stored", drain(queue));
  }

  /** What an application sees when it repeats a transaction, and that it can go on. */
  public Object answerToARepeatedTransaction() throws Exception {
    Session own = session(Mode.TRANSACTED);
    commit(own, queue, withId("a", "x"));
    return List.of(commit(own, queue, withId("a", "x")), commit(own, queue, withId("b", "y")));
  }

  /** An application must tell this rollback, which it should not repeat, from all others. */
  public Object rollbackNamesItsCause() throws Exception {
    send(queue, withId("first", "x"));
    Session own = session(Mode.TRANSACTED);
    send(own, queue, withId("again", "x"));
    try {
      own.commit();
      return "committed";
    } catch (JMSException rollback) {
      return rollback.getMessage().toLowerCase(Locale.ROOT).contains("duplicate");
    }
  }

  public Object repeatedTransaction() throws Exception {
    Session own = session(Mode.TRANSACTED);
    for (int round = 1; round <= 2; round++)
      commit(own, queue, "a" + round, withId("b" + round, "x"), "c" + round);
    return drain(queue);
  }

  public Object oneIdOnEveryMessageOfATransaction() throws Exception {
    Session own = session(Mode.TRANSACTED);
    Object first = commit(own, queue, withId("a", "x"), withId("b", "x"), withId("c", "x"));
    commit(own, queue, withId("a again", "x"), withId("b again", "x"), withId("c again", "x"));
    return result("first", first, "stored", drain(queue));
  }

  public Object oneIdForTwoAddressesInATransaction() throws Exception {
    MessageConsumer subscriber = session.createConsumer(topic);
    Session own = session(Mode.TRANSACTED);
    send(own, topic, withId("published", "x"));
    Object committed = commit(own, queue, withId("queued", "x"));
    return List.of(committed, drain(queue), available(subscriber));
  }

  public Object repeatOnOneAddressDropsTheOthers() throws Exception {
    MessageConsumer subscriber = session.createConsumer(topic);
    send(queue, withId("first", "x"));
    Session own = session(Mode.TRANSACTED);
    send(own, topic, "published");
    commit(own, queue, withId("again", "x"));
    return List.of(drain(queue), available(subscriber));
  }

  public Object rolledBackIdIsFree() throws Exception {
    Session own = session(Mode.TRANSACTED);
    send(own, queue, withId("rolled back", "x"));
    own.rollback();
    return List.of(commit(own, queue, withId("committed", "x")), drain(queue));
  }

  public Object otherIdsOfARefusedTransactionAreFree() throws Exception {
    send(queue, withId("first", "x"));
    Session own = session(Mode.TRANSACTED);
    commit(own, queue, withId("refused", "y"), withId("again", "x"));
    return List.of(commit(own, queue, withId("later", "y")), drain(queue));
  }

  public Object committedThenSentOutside() throws Exception {
    commit(session(Mode.TRANSACTED), queue, withId("committed", "x"));
    send(queue, withId("outside", "x"));
    return drain(queue);
  }

  public Object twoOpenTransactions() throws Exception {
    Session first = session(Mode.TRANSACTED);
    Session second = session(Mode.TRANSACTED);
    send(first, queue, withId("first", "x"));
    send(second, queue, withId("second", "x"));
    attempt(first::commit);
    attempt(second::commit);
    return drain(queue);
  }

  public Object sentOutsideDuringATransaction() throws Exception {
    Session own = session(Mode.TRANSACTED);
    send(own, queue, withId("inside", "x"));
    send(queue, withId("outside", "x"));
    attempt(own::commit);
    return drain(queue);
  }

  public Object inputOfARefusedTransactionComesBack() throws Exception {
    Queue output = session.createQueue(name + "-output");
    send(output, withId("first", "x"));
    send(queue, "input");
    Session own = session(Mode.TRANSACTED);
    next(own.createConsumer(queue));
    commit(own, output, withId("again", "x"));
    own.close();
    return result("input", drain(queue), "output", drain(output));
  }

  public Object deadLetterSentBack() throws Exception {
    send(queue, withId("poison", name), "last");
    Session own = session(Mode.TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue);
    for (int attempts = 0; attempts < 15 && show(next(consumer)).startsWith("poison"); attempts++)
      own.rollback();
    send(queue, next(mineIn("DLQ")));
    return available(consumer);
  }
}
