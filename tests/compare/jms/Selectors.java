import jakarta.jms.*;
import java.util.*;

/** The grammar of selectors, and consumers that use them. */
class Selectors extends Scenario {
  /**
   * Tries each selector on one message, and sorts them by what happened. Those that did not match are left
   * out.
   */
  Object tried(String... selectors) throws Exception {
    Message message =
        text("a", "n", 7, "big", 5_000_000_000L, "half", 0.5, "single", 0.1f, "word", "it's 50%_x");
    message.setStringProperty("digits", "7");
    message.setStringProperty("lines", "a\nü");
    message.setIntProperty("größe", 1);
    message.setStringProperty("$a_1", "");
    message.setBooleanProperty("yes", true);
    message.setBooleanProperty("no", false);
    send(queue, message);
    List<String> matched = new ArrayList<>();
    List<String> refused = new ArrayList<>();
    for (String selector : selectors) {
      Object found = observe(() -> browse(queue, selector));
      if (found instanceof String) refused.add(selector);
      if (found.equals(List.of("a"))) matched.add(selector);
    }
    return result("matched", matched, "refused", refused);
  }

  public Object comparisons() throws Exception {
    return tried("n = 7", "n <> 7", "n < 7", "n <= 7", "n > 6.5", "n >= 8", "7 = n", "n = 7.0", "big > n",
        "half < 1", "digits = '7'", "digits <> '7'", "yes = TRUE", "yes <> no", "n = n", "$a_1 = ''");
  }

  public Object arithmetic() throws Exception {
    return tried("n + 1 = 8", "n - 8 = -1", "n * 2 + 1 = 15", "n * (2 + 1) = 21", "-n = -7", "+n = 7",
        "n % 4 = 3", "half * 2 = 1", "n / 2.0 = 3.5", "big * 2 = 10000000000", "n - 1 - 1 = 5");
  }

  public Object integerDivision() throws Exception { return tried("n / 2 = 3", "n / 2 = 3.5"); }

  public Object divisionByZero() throws Exception {
    return tried("n / 0 > 1", "n / 0 = 0", "n / 0 > 1 OR yes");
  }

  public Object literals() throws Exception {
    return tried("n = 07", "n = 0x7", "n = 7L", "n = 7.", "n = 7E0", "half = .5", "half = 5e-1",
        "big = 5000000000", "word = 'it''s 50%_x'", "n > -9223372036854775807", "single = 0.1",
        "single > 0.09");
  }

  public Object logic() throws Exception {
    return tried("yes", "no", "NOT no", "yes AND no", "yes OR no", "no AND no OR yes", "NOT yes OR yes",
        "TRUE", "FALSE", "NOT (yes OR yes)", "yes and not no", "YES");
  }

  public Object absentProperties() throws Exception {
    return tried("x IS NULL", "x IS NOT NULL", "n IS NOT NULL", "x = 1", "NOT (x = 1)", "x > 1",
        "NOT (x > 1)", "x = 1 OR yes", "NOT (x = 1 AND no)", "x + 1 = 1", "x", "NOT x", "x LIKE '%'",
        "x NOT LIKE 'a'", "x IN ('a')", "x NOT IN ('a')", "x BETWEEN 1 AND 2", "x NOT BETWEEN 1 AND 2");
  }

  public Object absentPropertiesAndEquality() throws Exception {
    return tried("x <> 1", "x <> 'a'", "x = y", "x <> y", "1 <> x", "NOT (1 = x)");
  }

  public Object unlikeTypes() throws Exception {
    return tried(
        "digits = 7", "n = '7'", "digits > 6", "yes = 1", "yes = 'true'", "n LIKE '7'", "n IN ('7')");
  }

  public Object unlikeTypesNegated() throws Exception {
    return tried("digits <> 7", "n <> '7'", "NOT (digits = 7)", "NOT (digits > 6)", "n NOT LIKE '7'",
        "n NOT IN ('7')");
  }

  public Object orderOfStrings() throws Exception {
    return tried("digits > '6'", "digits BETWEEN '6' AND '8'");
  }

  public Object sumOfStrings() throws Exception { return tried("digits + 'x' = '7x'"); }

  public Object rangesAndSets() throws Exception {
    return tried("n BETWEEN 7 AND 8", "n BETWEEN 8 AND 6", "n NOT BETWEEN 1 AND 6",
        "half BETWEEN 0 AND n - 6", "digits IN ('6', '7')", "digits NOT IN ('6', '7')",
        "digits NOT IN ('6')");
  }

  public Object patterns() throws Exception {
    return tried("word LIKE 'it%'", "word LIKE 'IT%'", "word LIKE '%50%'", "word LIKE 'it_s%x'",
        "word LIKE 'it'", "word LIKE '%!%!_x' ESCAPE '!'", "word LIKE '%!_!%' ESCAPE '!'",
        "word NOT LIKE '%y'", "word LIKE 'it.*'", "digits LIKE '[0-9]'", "$a_1 LIKE '%'", "$a_1 LIKE '_'");
  }

  public Object beyondAscii() throws Exception {
    return tried("lines LIKE 'a__'", "lines LIKE '%ü'", "lines = 'a\nü'");
  }

  public Object nameBeyondAscii() throws Exception { return tried("größe = 1"); }

  public Object malformed() throws Exception {
    return tried("n =", "n == 7", "n != 7", "(n = 7", "word = 'open", "n IN ()", "n BETWEEN 1", "7", "'a'",
        "AND", "word LIKE 'a' ESCAPE 'ab'", "n = 7 n");
  }

  public Object headers() throws Exception {
    Message message = text("a", "JMSXGroupID", "g", "JMSXGroupSeq", 2);
    message.setJMSType("type");
    message.setJMSCorrelationID("correlation");
    session.createProducer(queue).send(message, DeliveryMode.PERSISTENT, 7, 0);
    send(queue, "other");
    Map<String, String> selectors = new TreeMap<>();
    selectors.put("JMSMessageID", "'" + message.getJMSMessageID() + "'");
    selectors.put("JMSCorrelationID", "'correlation'");
    selectors.put("JMSType", "'type'");
    selectors.put("JMSPriority", "7");
    selectors.put("JMSTimestamp", message.getJMSTimestamp() + " AND JMSPriority = 7");
    selectors.put("JMSDeliveryMode", "'PERSISTENT'");
    selectors.put("JMSXGroupID", "'g'");
    selectors.put("JMSXGroupSeq", "2");
    Map<String, Object> found = new TreeMap<>();
    for (var entry : selectors.entrySet())
      found.put(entry.getKey(), browse(queue, entry.getKey() + " = " + entry.getValue()));
    return found;
  }

  public Object deliveryCount() throws Exception {
    send(queue, "failed", "fresh");
    Session failing = connectWithoutPrefetch().createSession(Session.SESSION_TRANSACTED);
    next(failing.createConsumer(queue));
    failing.rollback();
    failing.close();
    return result(
        "count", browse(queue, "JMSXDeliveryCount > 1"), "redelivered", browse(queue, "JMSRedelivered"));
  }

  public Object replyByCorrelationId() throws Exception {
    Message request = text("request");
    send(session.createQueue(name + "-requests"), request);
    Message reply = text("reply");
    reply.setJMSCorrelationID(request.getJMSMessageID());
    send(queue, "other", reply);
    return available(session.createConsumer(queue, "JMSCorrelationID = '" + request.getJMSMessageID() + "'"));
  }

  public Object consumersSplitAQueue() throws Exception {
    MessageConsumer odd = session.createConsumer(queue, "n = 1 OR n = 3");
    MessageConsumer even = session.createConsumer(queue, "n = 2 OR n = 4");
    for (int n = 0; n < 6; n++) send(queue, text("" + n, "n", n));
    return result("odd", available(odd), "even", available(even), "left", drain(queue));
  }

  public Object matchBehindADeepBacklog() throws Exception {
    Session batch = session(Mode.TRANSACTED);
    send(batch, queue, Collections.nCopies(1500, "other").toArray());
    send(batch, queue, text("wanted", "n", 1));
    batch.commit();
    return show(next(session.createConsumer(queue, "n = 1")));
  }

  public Object withPriorityAndRollback() throws Exception {
    MessageProducer producer = session.createProducer(queue);
    for (int n = 0; n < 6; n++) producer.send(text("" + n, "odd", n % 2 == 1), DeliveryMode.PERSISTENT, n, 0);
    Session own = connectWithoutPrefetch().createSession(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = own.createConsumer(queue, "odd");
    next(consumer, 2);
    own.rollback();
    return result("selected", show(available(consumer, 3)), "left", drain(queue));
  }

  public Object browserKeepsOrder() throws Exception {
    for (int n = 0; n < 4; n++) send(queue, text("" + n, "n", n));
    return List.of(browse(queue, "n > 1"), browse(queue), drain(queue));
  }
}
