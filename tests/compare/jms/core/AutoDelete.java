import jakarta.jms.*;
import jakarta.jms.Queue;
import java.util.*;

/** Only Core can ask whether a queue is still there. */
class AutoDelete extends CoreScenario {
  boolean exists(Queue own) throws JMSException {
    return Client.query(session, own.getQueueName()).isExists();
  }

  void use(Queue own) throws Exception {
    try (MessageConsumer consumer = session.createConsumer(own)) {
      send(own, "a");
      next(consumer);
    }
  }

  public Object whichQueuesStay() throws Exception {
    Queue declared = session.createQueue("fleeting." + set + "-declared");
    Queue consumed = under("fleeting.consumed"), filled = under("fleeting.filled");
    session.createConsumer(consumed);
    send(filled, "a");
    for (Queue own : List.of(declared, queue, under("lingering"), under("fleeting"))) use(own);
    await("the unused queue is gone", () -> !exists(under("fleeting")));
    return result("declared", exists(declared), "with a consumer", exists(consumed), "with a message",
        exists(filled), "with a delay", exists(under("lingering")), "with no policy", exists(queue));
  }

  public Object askedForInTheName() throws Exception {
    send(with("auto-delete=true&auto-delete-delay=0"), "a");
    drain(queue, 1);
    await("the queue is gone", () -> !exists(queue));
    return "gone";
  }
}
