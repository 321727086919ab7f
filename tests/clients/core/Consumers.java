import jakarta.jms.*;
import java.util.List;

/** Consumers of each kind are in the middle of their work at the fault that the argument names. */
class Consumers extends Check {
  private Connection connection;

  @Override
  void run() throws Exception {
    connection = factory("").createConnection();
    connection.setClientID(name);
    start(connection);
    List<Action> secondHalves =
        List.of(transacted(), clientAcknowledge(), durableSubscription(), temporaryQueue(), largeMessage());
    failOver(arguments.get(0));
    for (Action secondHalf : secondHalves) secondHalf.run();
  }

  private Session session(int mode) throws JMSException {
    return connection.createSession(mode == Session.SESSION_TRANSACTED, mode);
  }

  private Action transacted() throws JMSException {
    Session session = session(Session.SESSION_TRANSACTED);
    Queue queue = session.createQueue(name + ".transacted");
    send(session, queue, "committed", "open", "prefetched");
    session.commit();
    MessageConsumer consumer = session.createConsumer(queue);
    expectNext(consumer, "committed");
    session.commit();
    expectNext(consumer, "open");
    send(session, queue, "never committed");
    return () -> {
      expectThrows(TransactionRolledBackException.class, session::commit);
      expectNext(consumer, "open", "prefetched");
      session.commit();
      session.close();
      expect(List.of(), drain(queue.getQueueName()));
    };
  }

  private Action clientAcknowledge() throws JMSException {
    Session session = session(Session.CLIENT_ACKNOWLEDGE);
    Queue queue = session.createQueue(name + ".acknowledged");
    send(session, queue, "acknowledged", "open");
    MessageConsumer consumer = session.createConsumer(queue);
    expectNext(consumer, "acknowledged").acknowledge();
    Message open = expectNext(consumer, "open");
    // An acknowledgement has no answer. This send's answer shows that it is stored.
    send(session, queue, "prefetched");
    return () -> {
      expectThrows(JMSException.class, open::acknowledge);
      expectNext(consumer, "open", "prefetched").acknowledge();
      session.close();
      expect(List.of(), drain(queue.getQueueName()));
    };
  }

  private Action durableSubscription() throws JMSException {
    Session session = session(Session.AUTO_ACKNOWLEDGE);
    Topic topic = session.createTopic(name + ".topic");
    session.createDurableSubscriber(topic, "away").close();
    MessageConsumer attached = session.createDurableSubscriber(topic, "attached");
    send(session, topic, "before");
    return () -> {
      send(session, topic, "after");
      expectNext(attached, "before", "after");
      expectNext(session.createDurableSubscriber(topic, "away"), "before", "after");
    };
  }

  private Action temporaryQueue() throws JMSException {
    Session session = session(Session.AUTO_ACKNOWLEDGE);
    TemporaryQueue queue = session.createTemporaryQueue();
    MessageConsumer consumer = session.createConsumer(queue);
    send(session, queue, "before");
    expectNext(consumer, "before");
    return () -> {
      send(connect().createSession(false, Session.AUTO_ACKNOWLEDGE), queue, "after");
      expectNext(consumer, "after");
      consumer.close();
      queue.delete();
    };
  }

  /** It exceeds the consumer's window, so only its start has been delivered at the fault. */
  private Action largeMessage() throws JMSException {
    Session session = session(Session.AUTO_ACKNOWLEDGE);
    Queue queue = session.createQueue(name + ".large");
    String text = "0123456789 é€".repeat(120_000);
    MessageConsumer consumer = session.createConsumer(queue);
    send(session, queue, text);
    return () -> {
      expect(true, text.equals(next(consumer).getBody(String.class)));
      send(session, queue, text + "!");
      expect(true, (text + "!").equals(next(consumer).getBody(String.class)));
    };
  }
}
