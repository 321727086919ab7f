import jakarta.jms.*;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Asynchronous sends are waiting for their answers when the live member is killed. */
class Confirmations extends Check {
  private static final int BATCH = 200;
  private final Set<String> confirmed = ConcurrentHashMap.newKeySet();
  private final Set<String> failed = ConcurrentHashMap.newKeySet();
  private Session session;
  private MessageProducer producer;

  @Override
  void run() throws Exception {
    Connection connection = start(factory("&confirmationWindowSize=1048576").createConnection());
    session = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    producer = session.createProducer(session.createQueue(name));
    for (int number = 0; number < BATCH; number++) sendAsync("early " + number);
    waitUntil("the early sends are confirmed", () -> confirmed.size() == BATCH);

    ask("freeze_the_backup");
    for (int number = 0; number < BATCH / 10; number++) sendAsync("cut off " + number);
    failOver("kill_and_thaw");
    waitUntil("each send has an outcome", () -> confirmed.size() + failed.size() >= BATCH + BATCH / 10);
    expect(BATCH / 10, failed.size());

    for (String text : List.copyOf(failed)) sendAsync(text);
    for (int number = 0; number < BATCH; number++) sendAsync("late " + number);
    waitUntil("all are confirmed", () -> confirmed.size() == 2 * BATCH + BATCH / 10);
    List<String> stored = drain(name);
    expect(confirmed, new HashSet<>(stored));
    expect(confirmed.size(), stored.size());
  }

  private void sendAsync(String text) throws JMSException {
    Message message = session.createTextMessage(text);
    message.setStringProperty("_AMQ_DUPL_ID", text);
    producer.send(message, new CompletionListener() {
      @Override
      public void onCompletion(Message sent) {
        confirmed.add(text);
      }

      @Override
      public void onException(Message sent, Exception failure) {
        failed.add(text);
      }
    });
  }
}
