import jakarta.jms.*;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.Enumeration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.apache.qpid.jms.JmsConnectionFactory;

/** Each method named check... runs with a connection and a queue of its own. */
public class Features {
  static final long PATIENCE_MS = 60_000;
  static final BufferedReader INPUT = new BufferedReader(new InputStreamReader(System.in));
  static String failoverUri;

  final List<Connection> connections = new ArrayList<>();
  final Session session;
  final Queue queue;
  final Topic topic;
  final MessageProducer relay;

  interface Action {
    void run() throws Exception;
  }

  public static void main(String[] urls) throws Exception {
    failoverUri = "failover:(" + String.join(",", urls) + ")?failover.maxReconnectDelay=100";
    Method[] methods = Features.class.getDeclaredMethods();
    Arrays.sort(methods, Comparator.comparing(Method::getName));
    int status = 0;
    for (Method method : methods) {
      if (!method.getName().startsWith("check")) continue;
      Features features = new Features(method.getName());
      try {
        method.invoke(features);
        System.out.println("passed " + method.getName());
      } catch (InvocationTargetException failure) {
        failure.getCause().printStackTrace();
        status = 1;
      }
      for (Connection connection : features.connections) connection.close();
    }
    System.exit(status);
  }

  Features(String name) throws JMSException {
    session = connect(null).createSession();
    queue = session.createQueue(name);
    topic = session.createTopic(name + "Topic");
    relay = session.createProducer(null);
  }

  Connection connect(String clientId) throws JMSException {
    Connection connection = new JmsConnectionFactory(failoverUri).createConnection();
    connections.add(connection);
    if (clientId != null) connection.setClientID(clientId);
    connection.start();
    return connection;
  }

  /** Returns once this check's connections have found the other member. */
  void failOver() throws Exception {
    System.out.println("fail over");
    INPUT.readLine();
    for (Connection connection : connections) connection.createSession().close();
  }

  static void expect(Object actual, Object expected) {
    if (!Objects.equals(actual, expected)) throw new AssertionError(actual + " is not " + expected);
  }

  static void expectFailure(Class<?> kind, Action action) {
    Class<?> thrown = null;
    try {
      action.run();
    } catch (Exception failure) {
      if (kind.isInstance(failure)) return;
      thrown = failure.getClass();
    }
    expect(thrown, kind);
  }

  void send(Destination destination, String... bodies) throws JMSException {
    for (String body : bodies) relay.send(destination, session.createTextMessage(body));
  }

  void sendWith(Destination destination, String body, String property, Object value) throws JMSException {
    Message message = session.createTextMessage(body);
    message.setObjectProperty(property, value);
    relay.send(destination, message);
  }

  static String next(MessageConsumer consumer) throws JMSException {
    return consumer.receive(PATIENCE_MS).getBody(String.class);
  }

  /** An empty receiveNoWait() drains the link, so this is all that the broker has. */
  static List<String> rest(MessageConsumer consumer) throws JMSException {
    List<String> bodies = new ArrayList<>();
    for (Message message; (message = consumer.receiveNoWait()) != null; ) bodies.add(message.getBody(String.class));
    consumer.close();
    return bodies;
  }

  void checkATransactedConsumerThroughAKill() throws Exception {
    Queue done = session.createQueue("done");
    send(queue, "1", "2", "3");
    Session transacted = connect(null).createSession(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = transacted.createConsumer(queue);
    MessageProducer producer = transacted.createProducer(done);
    Action move = () -> producer.send(transacted.createTextMessage(next(consumer)));
    move.run();
    transacted.commit();
    move.run();
    failOver();
    expectFailure(TransactionRolledBackException.class, transacted::commit);
    move.run();
    move.run();
    transacted.commit();
    transacted.close();
    expect(rest(session.createConsumer(done)), List.of("1", "2", "3"));
    expect(rest(session.createConsumer(queue)), List.of());
  }

  void checkRollbackCountsDeliveriesUpToTheDeadLetterQueue() throws Exception {
    send(queue, "poison");
    Session transacted = connect(null).createSession(Session.SESSION_TRANSACTED);
    MessageConsumer consumer = transacted.createConsumer(queue);
    MessageProducer producer = transacted.createProducer(queue);
    for (int attempt = 1; attempt <= 10; attempt++) {
      Message message = consumer.receive(PATIENCE_MS);
      expect(message.getIntProperty("JMSXDeliveryCount"), attempt);
      expect(message.getJMSRedelivered(), attempt > 1);
      producer.send(transacted.createTextMessage("never committed"));
      transacted.rollback();
    }
    expect(next(session.createConsumer(session.createQueue("DLQ"))), "poison");
    expect(rest(consumer), List.of());
  }

  void checkADuplicateRollsItsTransactionBack() throws Exception {
    sendWith(queue, "first", "_AMQ_DUPL_ID", "1");
    Session transacted = connect(null).createSession(Session.SESSION_TRANSACTED);
    MessageProducer producer = transacted.createProducer(queue);
    Message duplicate = transacted.createTextMessage("again");
    duplicate.setStringProperty("_AMQ_DUPL_ID", "1");
    producer.send(transacted.createTextMessage("companion"));
    producer.send(duplicate);
    expectFailure(TransactionRolledBackException.class, transacted::commit);
    expect(rest(session.createConsumer(queue)), List.of("first"));
  }

  void checkUnacknowledgedMessagesComeBack() throws Exception {
    send(queue, "1", "2", "3");
    Connection first = connect(null);
    MessageConsumer consumer = first.createSession(Session.CLIENT_ACKNOWLEDGE).createConsumer(queue);
    consumer.receive(PATIENCE_MS).acknowledge();
    expect(next(consumer), "2");
    first.close();
    MessageConsumer second = session.createConsumer(queue);
    Message again = second.receive(PATIENCE_MS);
    expect(List.of(again.getBody(String.class), again.getJMSRedelivered()), List.of("2", true));
    expect(rest(second), List.of("3"));
  }

  void checkSelectorsSeeHeadersAndProperties() throws Exception {
    send(queue, "plain");
    Message message = session.createTextMessage("chosen");
    message.setJMSType("order");
    message.setJMSCorrelationID("request-1");
    message.setStringProperty("JMSXGroupID", "g");
    message.setByteProperty("b", (byte) -1);
    message.setFloatProperty("f", 0.5f);
    relay.send(queue, message, DeliveryMode.NON_PERSISTENT, 7, 0);
    for (String selector :
        List.of(
            "JMSType = 'order'",
            "JMSCorrelationID LIKE 'request-_'",
            "JMSMessageID = '" + message.getJMSMessageID() + "'",
            "JMSPriority > 4",
            "JMSDeliveryMode = 'NON_PERSISTENT'",
            "JMSTimestamp = " + message.getJMSTimestamp() + " AND JMSXGroupID = 'g'",
            "b + f = -0.5")) {
      try (QueueBrowser browser = session.createBrowser(queue, selector)) {
        List<String> seen = new ArrayList<>();
        for (Object browsed : Collections.list((Enumeration<?>) browser.getEnumeration()))
          seen.add(((Message) browsed).getBody(String.class));
        expect(selector + seen, selector + "[chosen]");
      }
    }
    expect(rest(session.createConsumer(queue, "b IS NULL")), List.of("plain"));
    expect(rest(session.createConsumer(queue)), List.of("chosen"));
  }

  void checkPriorityDelayAndTimeToLive() throws Exception {
    relay.send(queue, session.createTextMessage("expires"), DeliveryMode.PERSISTENT, 9, 1);
    relay.send(queue, session.createTextMessage("low"), DeliveryMode.PERSISTENT, 0, 0);
    relay.send(queue, session.createTextMessage("high"), DeliveryMode.PERSISTENT, 8, 0);
    expect(session.createConsumer(session.createQueue("ExpiryQueue")).receive(PATIENCE_MS) != null, true);
    expect(rest(session.createConsumer(queue)), List.of("high", "low"));
    relay.setDeliveryDelay(300);
    send(queue, "delayed");
    Message delayed = session.createConsumer(queue).receive(PATIENCE_MS);
    expect(System.currentTimeMillis() >= delayed.getJMSDeliveryTime(), true);
  }

  void checkAGroupMovesWhenItsConsumerLeaves() throws Exception {
    MessageConsumer owner = session.createConsumer(queue);
    sendWith(queue, "1", "JMSXGroupID", "g");
    expect(next(owner), "1");
    MessageConsumer other = session.createConsumer(queue);
    sendWith(queue, "2", "JMSXGroupID", "g");
    sendWith(queue, "3", "JMSXGroupID", "g");
    expect(other.receiveNoWait(), null);
    expect(next(owner), "2");
    owner.close();
    expect(next(other), "3");
  }

  void checkRequestAndReply() throws Exception {
    Session server = connect(null).createSession();
    for (Destination replies : List.of(session.createTemporaryQueue(), session.createTemporaryTopic())) {
      MessageConsumer consumer = session.createConsumer(replies);
      Message request = session.createTextMessage("ping");
      request.setJMSReplyTo(replies);
      relay.send(queue, request);
      try (MessageConsumer requests = server.createConsumer(queue)) {
        server.createProducer(requests.receive(PATIENCE_MS).getJMSReplyTo()).send(server.createTextMessage("pong"));
      }
      expect(rest(consumer), List.of("pong"));
    }
    TemporaryQueue deleted = session.createTemporaryQueue();
    deleted.delete();
    expectFailure(InvalidDestinationException.class, () -> server.createProducer(deleted));
  }

  void checkAListenerAndATemporaryQueueComeBackAfterAKill() throws Exception {
    Session listening = connect(null).createSession();
    CompletableFuture<Message> heard = new CompletableFuture<>();
    listening.createConsumer(topic).setMessageListener(heard::complete);
    TemporaryQueue temporary = session.createTemporaryQueue();
    MessageConsumer consumer = session.createConsumer(temporary);
    failOver();
    send(topic, "news");
    send(temporary, "reply");
    expect(heard.get(PATIENCE_MS, TimeUnit.MILLISECONDS).getBody(String.class), "news");
    expect(next(consumer), "reply");
  }

  void checkDurableSubscriptionsThroughAKill() throws Exception {
    Session owner = connect("owner").createSession();
    owner.createDurableConsumer(topic, "red", "color = 'red'", false).close();
    session.createSharedDurableConsumer(topic, "all").close();
    sendWith(topic, "1", "color", "red");
    sendWith(topic, "2", "color", "blue");
    failOver();
    sendWith(topic, "3", "color", "red");
    expect(rest(owner.createDurableConsumer(topic, "red", "color = 'red'", false)), List.of("1", "3"));
    expect(rest(connect(null).createSession().createSharedDurableConsumer(topic, "all")), List.of("1", "2", "3"));

    sendWith(topic, "4", "color", "red");
    expect(rest(owner.createDurableConsumer(topic, "red", "color <> 'blue'", false)), List.of());
    session.unsubscribe("all");
    owner.unsubscribe("red");
    expectFailure(InvalidDestinationException.class, () -> owner.unsubscribe("red"));
    expect(rest(session.createSharedDurableConsumer(topic, "all")), List.of());
  }

  void checkSharedSubscribersSplitWhatOthersGetWhole() throws Exception {
    MessageConsumer first = session.createSharedConsumer(topic, "workers");
    MessageConsumer second = connect(null).createSession().createSharedConsumer(topic, "workers");
    MessageConsumer whole = connect(null).createSession().createConsumer(topic, null, true);
    MessageConsumer notLocal = session.createConsumer(topic, null, true);
    send(topic, "1", "2", "3", "4");
    List<String> shared = rest(first);
    shared.addAll(rest(second));
    Collections.sort(shared);
    expect(shared, List.of("1", "2", "3", "4"));
    expect(rest(whole), shared);
    expect(rest(notLocal), List.of());
  }

  void checkAClientIdHasOneConnection() throws Exception {
    Connection first = connect("sole");
    first.createSession();
    for (String url : failoverUri.replaceAll(".*\\(|\\).*", "").split(",")) {
      try (Connection second = new JmsConnectionFactory(url).createConnection()) {
        expectFailure(InvalidClientIDException.class, () -> second.setClientID("sole"));
        first.close();
        connect("sole").createSession();
        return;
      } catch (JMSException notLive) {
        expect(notLive.getMessage().contains("refused"), true);
      }
    }
    throw new AssertionError("no member is live");
  }
}
