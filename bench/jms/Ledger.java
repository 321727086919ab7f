import static java.nio.charset.StandardCharsets.ISO_8859_1;

import jakarta.jms.*;
import java.lang.IllegalStateException;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.Random;

/** Makes the messages of one run, and checks that each arrives once, intact and in its sender's order. */
final class Ledger {
  private static final int SIZE = 1024;
  private static final int LABEL_SIZE = 16;
  private static final byte[] RANDOM_BYTES = new byte[1 << 22];
  private static final byte[] RANDOM_LETTERS = new byte[RANDOM_BYTES.length];

  static {
    Random random = new Random(1);
    random.nextBytes(RANDOM_BYTES);
    for (int i = 0; i < RANDOM_LETTERS.length; i++) RANDOM_LETTERS[i] = (byte) random.nextInt('!', '~');
  }

  private final int run;
  private final boolean text;
  private final int[] made;
  private final BitSet[] arrived;

  Ledger(int run, boolean text, int senders) {
    this.run = run;
    this.text = text;
    made = new int[senders];
    arrived = new BitSet[senders];
    Arrays.setAll(arrived, sender -> new BitSet());
  }

  /** Only one thread at a time may ask for a given sender. */
  Message next(Session session, int sender) throws JMSException {
    byte[] body = body(sender, made[sender]++);
    if (text) return session.createTextMessage(new String(body, ISO_8859_1));
    BytesMessage message = session.createBytesMessage();
    message.writeBytes(body);
    return message;
  }

  /** `lowest` belongs to the consumer, and has the lowest number that it may still get from each sender. */
  void check(Message message, int[] lowest) throws JMSException {
    byte[] body = text ? message.getBody(String.class).getBytes(ISO_8859_1) : message.getBody(byte[].class);
    require(body.length == SIZE, "a message has the wrong size");
    long label = HexFormat.fromHexDigitsToLong(new String(body, 0, LABEL_SIZE, ISO_8859_1));
    int sender = (int) (label >>> 32) & 0xff, number = (int) label;
    require(label >>> 40 == run, "a message of another run arrived");
    require(Arrays.equals(body, body(sender, number)), "a message is damaged");
    synchronized (arrived[sender]) {
      require(!arrived[sender].get(number), "a message arrived twice");
      arrived[sender].set(number);
    }
    require(number >= lowest[sender], "a message arrived out of order");
    lowest[sender] = number + 1;
  }

  /** Call it only while no sender runs. */
  long total() { return Arrays.stream(made).asLongStream().sum(); }

  private byte[] body(int sender, int number) {
    long label = (long) run << 40 | (long) sender << 32 | number;
    int start = Math.floorMod(label * 1_000_003, RANDOM_BYTES.length - SIZE);
    byte[] body = Arrays.copyOfRange(text ? RANDOM_LETTERS : RANDOM_BYTES, start, start + SIZE);
    System.arraycopy(HexFormat.of().toHexDigits(label).getBytes(ISO_8859_1), 0, body, 0, LABEL_SIZE);
    return body;
  }

  private static void require(boolean condition, String complaint) {
    if (!condition) throw new IllegalStateException(complaint);
  }
}
