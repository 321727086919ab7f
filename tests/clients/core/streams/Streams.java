import jakarta.jms.BytesMessage;
import jakarta.jms.Connection;
import jakarta.jms.Message;
import jakarta.jms.Session;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;
import java.util.zip.CheckedOutputStream;
import org.apache.qpid.protonj2.client.Client;
import org.apache.qpid.protonj2.client.StreamDelivery;
import org.apache.qpid.protonj2.client.StreamReceiverOptions;
import org.apache.qpid.protonj2.client.StreamSenderMessage;

/**
 * Sends or receives one message that is never whole in memory, with Artemis's client or with ProtonJ2. The
 * arguments are "send" or "receive", the protocol, the size, the AMQP port, and perhaps a fault to ask for
 * halfway, which must then fail the transfer.
 */
class Streams extends Check {
  private long size;
  private String fault;

  @Override
  void run() throws Exception {
    boolean core = arguments.get(1).equals("core");
    size = Long.parseLong(arguments.get(2));
    fault = arguments.size() > 4 ? arguments.get(4) : null;
    Action transfer = arguments.get(0).equals("send") ? (core ? this::sendOverCore : this::sendOverAmqp)
                                                      : () -> receiveAndCompare(core);
    if (fault == null) {
      transfer.run();
    } else {
      System.err.println("as expected: " + expectThrows(Exception.class, transfer));
    }
  }

  private void askHalfway(long done) throws IOException {
    if (fault == null || done < size / 2) return;
    ask(fault);
    fault = null;
  }

  /** The same bytes each time. They repeat only after a prime number of them. */
  private InputStream body() {
    byte[] block = new byte[1_000_003];
    new Random(size).nextBytes(block);
    return new InputStream() {
      long done;

      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
      }

      @Override
      public int read(byte[] into, int offset, int most) throws IOException {
        if (done == size) return -1;
        askHalfway(done);
        int at = (int) (done % block.length);
        int count = (int) Math.min(Math.min(most, block.length - at), size - done);
        System.arraycopy(block, at, into, offset, count);
        done += count;
        return count;
      }
    };
  }

  private void receiveAndCompare(boolean core) throws Exception {
    long[] received = {0};
    CheckedOutputStream sink = new CheckedOutputStream(new OutputStream() {
      @Override
      public void write(int one) {
        ++received[0];
      }

      @Override
      public void write(byte[] bytes, int offset, int count) throws IOException {
        askHalfway(received[0] += count);
      }
    }, new CRC32C());
    if (core) {
      receiveOverCore(sink);
    } else {
      receiveOverAmqp(sink);
    }
    CheckedInputStream sent = new CheckedInputStream(body(), new CRC32C());
    expect(sent.transferTo(OutputStream.nullOutputStream()), received[0]);
    expect(sent.getChecksum().getValue(), sink.getChecksum().getValue());
  }

  private void sendOverCore() throws Exception {
    Session session = connect().createSession();
    BytesMessage message = session.createBytesMessage();
    message.setObjectProperty("JMS_AMQ_InputStream", body());
    session.createProducer(session.createQueue(name)).send(message);
  }

  private void receiveOverCore(OutputStream sink) throws Exception {
    Connection connection = connect();
    Session session = connection.createSession(Session.SESSION_TRANSACTED);
    Message message = next(session.createConsumer(session.createQueue(name)));
    message.setObjectProperty("JMS_AMQ_SaveStream", sink);
    session.commit();
  }

  private org.apache.qpid.protonj2.client.Connection connectOverAmqp() throws Exception {
    return closeAtEnd(Client.create()).connect("127.0.0.1", Integer.parseInt(arguments.get(3)));
  }

  private void sendOverAmqp() throws Exception {
    StreamSenderMessage message = connectOverAmqp().openStreamSender(name).beginMessage();
    OutputStream out = message.body();
    body().transferTo(out);
    out.close();
    message.tracker().awaitAccepted(PATIENCE_MS, TimeUnit.MILLISECONDS);
  }

  private void receiveOverAmqp(OutputStream sink) throws Exception {
    StreamReceiverOptions options = new StreamReceiverOptions().autoAccept(false);
    try (var receiver = connectOverAmqp().openStreamReceiver(name, options)) {
      StreamDelivery delivery = receiver.receive(PATIENCE_MS, TimeUnit.MILLISECONDS);
      delivery.message().body().transferTo(sink);
      delivery.accept();
    }
  }
}
