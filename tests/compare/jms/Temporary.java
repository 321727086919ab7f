import jakarta.jms.*;
import java.util.*;

/** Temporary queues and topics. */
class Temporary extends Scenario {
  enum Kind { QUEUE, TOPIC }

  enum Ending { CLOSE_CONNECTION, CRASH }

  enum Producer { OLDER, NEWER, ANONYMOUS }

  static Destination create(Session owner, Kind kind) throws JMSException {
    return kind == Kind.QUEUE ? owner.createTemporaryQueue() : owner.createTemporaryTopic();
  }

  static void delete(Destination temporary) throws JMSException {
    if (temporary instanceof TemporaryQueue queue) {
      queue.delete();
    } else {
      ((TemporaryTopic) temporary).delete();
    }
  }

  /** Sends a request, and returns its reply address as a responder sees it. */
  Destination asSeenByResponder(Session requester, Destination replies) throws Exception {
    Message request = text("request");
    request.setJMSReplyTo(replies);
    send(requester, queue, request);
    try (MessageConsumer requests = session.createConsumer(queue)) {
      return next(requests).getJMSReplyTo();
    }
  }

  public Object requestAndReply(Kind kind) throws Exception {
    Session requester = session(Mode.AUTO);
    Destination replies = create(requester, kind);
    MessageConsumer consumer = requester.createConsumer(replies);
    send(asSeenByResponder(requester, replies), "reply");
    return available(consumer);
  }

  /** Makes a responder's producer, and returns how it will send. */
  Action replyWith(Producer producer, Session responder, Destination replyTo) throws JMSException {
    MessageProducer older = responder.createProducer(producer == Producer.OLDER ? replyTo : null);
    return switch (producer) {
      case OLDER -> () -> older.send(text("late"));
      case NEWER -> () -> send(responder, replyTo, "late");
      case ANONYMOUS -> () -> older.send(replyTo, text("late"));
    };
  }

  public Object replyAfterDeletion(Kind kind, Producer producer) throws Exception {
    Session requester = session(Mode.AUTO);
    Destination replies = create(requester, kind);
    Action reply = replyWith(producer, session, asSeenByResponder(requester, replies));
    delete(replies);
    return result("reply", attempt(reply), "other send", attempt(() -> send(queue, "a")));
  }

  public Object replyAfterTheRequesterLeft(Ending ending) throws Exception {
    Connection owner = connectToCrash(null);
    Session requester = owner.createSession();
    Destination replyTo = asSeenByResponder(requester, requester.createTemporaryQueue());
    switch (ending) {
      case CLOSE_CONNECTION -> owner.close();
      case CRASH -> crash(owner);
    }
    return attempt(() -> send(replyTo, "late"));
  }

  /** A responder whose commit fails gets the request again. */
  public Object transactedReplyAfterDeletion(Producer producer) throws Exception {
    Session requester = session(Mode.AUTO);
    TemporaryQueue replies = requester.createTemporaryQueue();
    Session responder = session(Mode.TRANSACTED);
    Action reply = replyWith(producer, responder, asSeenByResponder(requester, replies));
    replies.delete();
    return result("reply", attempt(reply), "commit", attempt(responder::commit));
  }

  public Object keepsMessagesBetweenConsumers(Kind kind) throws Exception {
    Destination temporary = create(session, kind);
    session.createConsumer(temporary).close();
    send(temporary, "a");
    return drain(temporary);
  }

  public Object outlastsItsSession() throws Exception {
    Connection owner = connect();
    Session first = owner.createSession();
    TemporaryQueue temporary = first.createTemporaryQueue();
    first.close();
    return observe(() -> {
      send(temporary, "a");
      return available(owner.createSession().createConsumer(temporary));
    });
  }

  public Object topicWithTwoSubscribers() throws Exception {
    TemporaryTopic temporary = session.createTemporaryTopic();
    MessageConsumer all = session.createConsumer(temporary);
    MessageConsumer red = session.createConsumer(temporary, "colour = 'red'");
    send(temporary, text("a", "colour", "red"), "b");
    return List.of(available(all), available(red));
  }

  public Object reachedByItsName() throws Exception {
    Session owner = session(Mode.AUTO);
    TemporaryQueue temporary = owner.createTemporaryQueue();
    Object sent = attempt(() -> send(session.createQueue(temporary.getQueueName()), "a"));
    return result("sent", sent, "received", available(owner.createConsumer(temporary)));
  }

  public Object rolledBackUntilDead() throws Exception {
    Session owner = session(Mode.TRANSACTED);
    TemporaryQueue temporary = owner.createTemporaryQueue();
    MessageConsumer consumer = owner.createConsumer(temporary);
    send(temporary, "poison", "last");
    int attempts = 0;
    for (; attempts < 15 && show(next(consumer)).startsWith("poison"); attempts++) owner.rollback();
    return result("attempts", attempts, "dead", deadLetters(1));
  }
}
