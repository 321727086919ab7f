import jakarta.jms.*;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;

/**
 * One connection sends numbers, and another moves them to a second queue in transactions, through the faults
 * that the arguments name. Each number must end there once, and in order.
 */
class Traffic extends Check {
  private volatile int sent;
  private volatile int moved;
  private volatile boolean sending = true;
  private volatile boolean moving = true;
  private volatile long longestPause;

  @Override
  void run() throws Exception {
    Session sender = connect().createSession(false, Session.AUTO_ACKNOWLEDGE);
    Session mover = connect().createSession(true, Session.SESSION_TRANSACTED);
    FutureTask<Void> sends = inBackground(() -> sendNumbers(sender));
    FutureTask<Void> moves = inBackground(() -> moveNumbers(mover));
    waitForProgress();
    for (String fault : arguments) {
      longestPause = 0;
      ask(fault);
      waitForProgress();
      System.err.printf("%s: sends paused for %d ms at %s%n", name, longestPause / 1_000_000, fault);
    }
    sending = false;
    sends.get();
    waitUntil("all are moved", () -> moved == sent);
    moving = false;
    moves.get();
    expect(IntStream.range(0, sent).mapToObj(String::valueOf).toList(), drain(name + ".moved"));
  }

  private static FutureTask<Void> inBackground(Action action) {
    FutureTask<Void> task = new FutureTask<>(() -> {
      action.run();
      return null;
    });
    new Thread(task).start();
    return task;
  }

  private void waitForProgress() throws Exception {
    int enough = sent + 5;
    waitUntil("new numbers are sent and moved", () -> moved >= enough);
  }

  private void sendNumbers(Session session) throws Exception {
    MessageProducer producer = session.createProducer(session.createQueue(name));
    for (long last = System.nanoTime(); sending; Thread.sleep(10)) {
      try {
        Message message = session.createTextMessage(String.valueOf(sent));
        message.setStringProperty("_AMQ_DUPL_ID", "number-" + sent);
        producer.send(message);
        longestPause = Math.max(longestPause, System.nanoTime() - last);
        last = System.nanoTime();
        sent++;
      } catch (JMSException cutOff) {
        System.err.println("sending again after " + cutOff);
      }
    }
  }

  private void moveNumbers(Session session) throws Exception {
    MessageConsumer consumer = session.createConsumer(session.createQueue(name));
    MessageProducer producer = session.createProducer(session.createQueue(name + ".moved"));
    while (moving) {
      try {
        Message message = consumer.receive(50);
        if (message == null) continue;
        String number = message.getBody(String.class);
        producer.send(session.createTextMessage(number));
        session.commit();
        moved = Integer.parseInt(number) + 1;
      } catch (JMSException cutOff) {
        System.err.println("rolling back after " + cutOff);
        session.rollback();
      }
    }
  }
}
