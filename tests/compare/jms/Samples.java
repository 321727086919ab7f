import jakarta.jms.*;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Messages of every type, and descriptions of what arrives that are short and can be printed. */
class Samples {
  enum Body { TEXT, BYTES, OBJECT, MAP, STREAM }

  enum Container { MAP, STREAM }

  /** How a body above Core's limit of 100 KiB travels. */
  enum Packing {
    PLAIN,
    COMPRESSED_TO_SMALL,
    COMPRESSED_TO_LARGE;

    String options() { return this == PLAIN ? "" : "compressLargeMessage=true"; }

    String content() { return this == COMPRESSED_TO_SMALL ? "0123456789".repeat(30_000) : noise(300_000); }
  }

  /** Strings that an encoding may get wrong. Core has one encoding below 9 units, and another from 4,095. */
  enum Text {
    EMPTY(""),
    SHORT("ü注🍕"),
    MEDIUM("größe 注文 🍕"),
    LONG("größe 注文 🍕".repeat(400)),
    NUL("before\0after"),
    LONE_HIGH_SURROGATE("before\ud83c after"),
    LONE_LOW_SURROGATE("before\udf55 after");

    final String value;

    Text(String value) { this.value = value; }
  }

  /** Values that only maps and streams can hold. */
  enum Value {
    CHAR('注'),
    NULL(null),
    BYTES(new byte[] {0, -1, 127}),
    NO_BYTES(new byte[0]);

    final Object value;

    Value(Object value) { this.value = value; }
  }

  static String noise(int length) {
    byte[] bytes = new byte[length * 3 / 4];
    new Random(1).nextBytes(bytes);
    return Base64.getEncoder().encodeToString(bytes);
  }

  static Message empty(Session session, Body body) throws JMSException {
    return switch (body) {
      case TEXT -> session.createTextMessage();
      case BYTES -> session.createBytesMessage();
      case OBJECT -> session.createObjectMessage();
      case MAP -> session.createMapMessage();
      case STREAM -> session.createStreamMessage();
    };
  }

  static Message holding(Session session, Body body, String content) throws JMSException {
    Message message = empty(session, body);
    switch (body) {
      case TEXT -> ((TextMessage) message).setText(content);
      case BYTES -> ((BytesMessage) message).writeBytes(content.getBytes(StandardCharsets.UTF_8));
      case OBJECT -> ((ObjectMessage) message).setObject(content);
      case MAP -> ((MapMessage) message).setString("content", content);
      case STREAM -> ((StreamMessage) message).writeString(content);
    }
    return message;
  }

  /** A map, whose keys are the positions, or a stream. */
  static Message listing(Session session, Container container, Object... values) throws JMSException {
    Message message = empty(session, container == Container.MAP ? Body.MAP : Body.STREAM);
    for (int i = 0; i < values.length; i++) {
      if (message instanceof MapMessage map) map.setObject("" + i, values[i]);
      if (message instanceof StreamMessage stream) stream.writeObject(values[i]);
    }
    return message;
  }

  /** The message's type and body. */
  static Object describe(Message message) throws JMSException {
    if (message == null) return null;
    if (message instanceof TextMessage text) return Scenario.result("text", brief(text.getText()));
    if (message instanceof ObjectMessage object) return Scenario.result("object", brief(object.getObject()));
    if (message instanceof BytesMessage bytes) {
      byte[] body = new byte[(int) bytes.getBodyLength()];
      bytes.readBytes(body);
      return Scenario.result("bytes", brief(body));
    }
    if (message instanceof MapMessage map) {
      Map<String, String> values = new TreeMap<>();
      for (String key : sorted(map.getMapNames())) values.put(printable(key), brief(map.getObject(key)));
      return Scenario.result("map", values);
    }
    if (message instanceof StreamMessage stream) {
      List<String> values = new ArrayList<>();
      try {
        while (true) values.add(brief(stream.readObject()));
      } catch (MessageEOFException end) {
        return Scenario.result("stream", values);
      }
    }
    return "no body";
  }

  /** The value with its type. A long one is given by its length and hash. */
  static String brief(Object value) {
    if (value instanceof byte[] bytes && bytes.length > 40)
      return bytes.length + " bytes, hash " + Arrays.hashCode(bytes);
    if (value instanceof String text && text.length() > 80)
      return text.length() + " characters, hash " + text.hashCode();
    return value == null ? null : printable(Messages.typed(value));
  }

  /** Spells out NUL and unpaired surrogates. */
  static String printable(String text) {
    StringBuilder shown = new StringBuilder();
    text.codePoints().forEach(point -> {
      boolean odd = point == 0 || Character.getType(point) == Character.SURROGATE;
      shown.append(odd ? String.format("<%04X>", point) : Character.toString(point));
    });
    return shown.toString();
  }

  static List<String> sorted(Enumeration<?> names) {
    return Collections.list(names).stream().map(String.class ::cast).sorted().toList();
  }

  static List<String> propertyNames(Message message) throws JMSException {
    return sorted(message.getPropertyNames());
  }

  /** Those of the properties that the message has. */
  static Map<String, String> properties(Message message, String... names) throws JMSException {
    Map<String, String> values = new TreeMap<>();
    for (String name : names) {
      if (message.propertyExists(name)) values.put(name, brief(message.getObjectProperty(name)));
    }
    return values;
  }
}
