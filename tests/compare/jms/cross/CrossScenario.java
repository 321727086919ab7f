import jakarta.jms.*;

/** A scenario that sends with one protocol, and receives with the other through `far`. */
abstract class CrossScenario extends Scenario {
  /** The same queue and topic, as the other client sees them. */
  final Scenario far = new Scenario() {};

  @Override
  void stop() {
    far.stop();
    super.stop();
  }

  /** Sends to the queue, and waits for the message on the far side. */
  Message across(Message message) throws Exception {
    send(queue, message);
    return next(far.session.createConsumer(far.queue));
  }

  /** What the far side makes of a message that may not be convertible, or "lost". */
  Object tryAcross(Message message, Reading reading) {
    return observe(() -> {
      send(queue, message);
      Message received = far.session.createConsumer(far.queue).receiveNoWait();
      return received == null ? "lost" : reading.of(received);
    });
  }

  interface Reading {
    Object of(Message message) throws Exception;
  }
}
