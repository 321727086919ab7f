import jakarta.jms.*;
import jakarta.jms.Queue;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Messages that Core sends in chunks, or compresses. */
class Large extends CoreScenario {
  Session sender(Samples.Packing packing, Mode mode) throws JMSException {
    return connectWith(packing.options()).createSession(mode.code);
  }

  /** Sends a large text and a small one. */
  void sendTwo(Destination destination, Samples.Packing packing) throws JMSException {
    send(sender(packing, Mode.AUTO), destination, packing.content(), "small");
  }

  static String brief(Message message) throws JMSException {
    return Samples.brief(message.getBody(String.class)) + " #" + message.getIntProperty("JMSXDeliveryCount");
  }

  /** Reads each body before the next receive, which would discard it. */
  static List<String> read(MessageConsumer consumer, int atLeast) throws Exception {
    List<String> seen = new ArrayList<>();
    while (seen.size() < atLeast) seen.add(brief(next(consumer)));
    for (Message message; (message = consumer.receiveNoWait()) != null;) seen.add(brief(message));
    return seen;
  }

  public Object body(Samples.Body body, Samples.Packing packing) throws Exception {
    Session own = sender(packing, Mode.AUTO);
    send(own, queue, Samples.holding(own, body, packing.content()));
    Message received = next(session.createConsumer(queue));
    return observe(() -> Samples.describe(received));
  }

  public Object propertyNames(Samples.Packing packing) throws Exception {
    sendTwo(queue, packing);
    return Samples.propertyNames(next(session.createConsumer(queue)));
  }

  public Object sizeProperty() throws Exception {
    sendTwo(queue, Samples.Packing.PLAIN);
    return Samples.properties(next(session.createConsumer(queue)), "_AMQ_LARGE_SIZE");
  }

  public Object streamed(Samples.Packing packing) throws Exception {
    byte[] body = packing.content().getBytes(StandardCharsets.UTF_8);
    Session own = sender(packing, Mode.AUTO);
    BytesMessage message = own.createBytesMessage();
    message.setObjectProperty("JMS_AMQ_InputStream", new ByteArrayInputStream(body));
    send(own, queue, message);
    ByteArrayOutputStream saved = new ByteArrayOutputStream();
    BytesMessage received = (BytesMessage) next(session.createConsumer(queue));
    long length = received.getBodyLength();
    received.setObjectProperty("JMS_AMQ_SaveStream", saved);
    return result("length", length, "same", Arrays.equals(body, saved.toByteArray()));
  }

  /** A stream goes in chunks however short it is, and its last chunk may be empty. */
  public Object streamedLengths() throws Exception {
    MessageConsumer consumer = session.createConsumer(queue);
    List<Object> seen = new ArrayList<>();
    for (int length : new int[] {0, 3, 102_400, 204_800}) {
      BytesMessage message = session.createBytesMessage();
      message.setObjectProperty("JMS_AMQ_InputStream", new ByteArrayInputStream(new byte[length]));
      send(queue, message);
      seen.add(Samples.describe(next(consumer)));
    }
    return seen;
  }

  public Object streamThatFails() throws Exception {
    InputStream failing = new InputStream() {
      int left = 250_000;

      @Override
      public int read() throws IOException {
        if (left-- <= 0) throw new IOException("the source failed");
        return 0;
      }
    };
    Session own = session(Mode.AUTO);
    BytesMessage message = own.createBytesMessage();
    message.setObjectProperty("JMS_AMQ_InputStream", failing);
    Object sent = attempt(() -> send(own, queue, message));
    send(own, queue, Samples.noise(120_000), "small");
    return result("sent", sent, "stored", read(session.createConsumer(queue), 2));
  }

  public Object smallChunks() throws Exception {
    send(connectWith("minLargeMessageSize=1024").createSession(), queue, Samples.noise(5000), "small");
    return read(connectWith("minLargeMessageSize=2048").createSession().createConsumer(queue), 2);
  }

  public Object sentInATransaction(Samples.Packing packing, Transactions.Discharge discharge)
      throws Exception {
    Session own = sender(packing, Mode.TRANSACTED);
    send(own, queue, "before", packing.content(), "after");
    Transactions.discharge(own, discharge);
    return read(session.createConsumer(queue), discharge == Transactions.Discharge.COMMIT ? 3 : 0);
  }

  public Object rolledBack(Samples.Packing packing) throws Exception {
    sendTwo(queue, packing);
    Session own = session(Mode.TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue);
    String first = brief(next(consumer));
    own.rollback();
    List<String> again = read(consumer, 2);
    own.commit();
    own.close();
    return result("first", first, "again", again, "left", drain(queue).size());
  }

  public Object browsed(Samples.Packing packing) throws Exception {
    sendTwo(queue, packing);
    List<String> browsed = browse(queue).stream().map(Samples::brief).toList();
    return result("browsed", browsed, "consumed", read(session.createConsumer(queue), 2));
  }

  public Object neverRead(Samples.Packing packing) throws Exception {
    sendTwo(queue, packing);
    Session own = session(Mode.AUTO);
    String second = brief(next(own.createConsumer(queue), 2).get(1));
    own.close();
    return result("second", second, "left", drain(queue).size());
  }

  /** The window lets only a part of the body through. */
  public Object consumerLeavesDuringTheBody() throws Exception {
    sendTwo(queue, Samples.Packing.PLAIN);
    Session own = connectWith("consumerWindowSize=1024").createSession();
    own.createConsumer(queue);
    await("the delivery has begun", () -> browse(queue).size() == 1);
    own.close();
    return read(session.createConsumer(queue), 2);
  }

  public Object toSubscribers(Samples.Packing packing) throws Exception {
    MessageConsumer plain = session(Mode.AUTO).createConsumer(topic);
    Session own = connectAs(name).createSession();
    own.createDurableConsumer(topic, "sub").close();
    sendTwo(topic, packing);
    return List.of(read(plain, 2), read(own.createDurableConsumer(topic, "sub"), 2));
  }

  public Object forwarded(Samples.Packing packing) throws Exception {
    Queue onward = session.createQueue(name + "-onward");
    sendTwo(queue, packing);
    send(onward, next(session(Mode.AUTO).createConsumer(queue)));
    return observe(() -> read(session.createConsumer(onward), 1));
  }

  public Object deadLetter(Samples.Packing packing) throws Exception {
    send(sender(packing, Mode.AUTO), queue, packing.content());
    Session own = session(Mode.TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue);
    for (int attempts = 0; attempts < 10; attempts++) {
      brief(next(consumer));
      own.rollback();
    }
    return read(mineIn("DLQ"), 1);
  }

  public Object duplicate() throws Exception {
    String body = Samples.noise(120_000);
    send(queue, text(body, "_AMQ_DUPL_ID", "x"), text(body, "_AMQ_DUPL_ID", "x"), "small");
    return read(session.createConsumer(queue), 2);
  }
}
