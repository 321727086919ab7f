import jakarta.jms.*;
import java.util.*;
import java.util.concurrent.*;
import org.springframework.jms.connection.CachingConnectionFactory;
import org.springframework.jms.connection.JmsTransactionManager;
import org.springframework.jms.core.JmsTemplate;
import org.springframework.jms.listener.DefaultMessageListenerContainer;
import org.springframework.jms.listener.SessionAwareMessageListener;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * Spring's JmsTemplate and listener container. They open and close consumers far more often than people do.
 */
class Spring extends Scenario {
  enum Factory { PLAIN, CACHING }

  enum Cache { NONE, CONNECTION, SESSION, CONSUMER }

  final List<Runnable> cleanUps = new ArrayList<>();
  final BlockingQueue<String> heard = new LinkedBlockingQueue<>();

  @Override
  void stop() {
    Collections.reverse(cleanUps);
    cleanUps.forEach(Runnable::run);
    super.stop();
  }

  JmsTemplate template(Factory kind) {
    ConnectionFactory factory = factory();
    if (kind == Factory.CACHING) {
      CachingConnectionFactory caching = new CachingConnectionFactory(factory);
      cleanUps.add(caching::destroy);
      factory = caching;
    }
    JmsTemplate template = new JmsTemplate(factory);
    template.setReceiveTimeout(PATIENCE_MS);
    return template;
  }

  DefaultMessageListenerContainer container(
      Destination destination, SessionAwareMessageListener<Message> listener) {
    DefaultMessageListenerContainer container = new DefaultMessageListenerContainer();
    container.setConnectionFactory(factory());
    container.setDestination(destination);
    container.setSessionTransacted(true);
    container.setReceiveTimeout(100);
    container.setMessageListener(listener);
    container.setErrorHandler(expected -> {});
    cleanUps.add(container::shutdown);
    return container;
  }

  static void start(DefaultMessageListenerContainer container) {
    container.afterPropertiesSet();
    container.start();
  }

  List<String> hear(int count) throws Exception {
    List<String> all = new ArrayList<>();
    while (all.size() < count) {
      String one = heard.poll(PATIENCE_MS, TimeUnit.MILLISECONDS);
      if (one == null) throw new TimeoutException("the listener got only " + all);
      all.add(one);
    }
    return all;
  }

  public Object receiveInALoop(Factory factory, Mode mode) throws Exception {
    send(queue, Collections.nCopies(15, "m").toArray());
    JmsTemplate template = template(factory);
    template.setReceiveTimeout(JmsTemplate.RECEIVE_TIMEOUT_NO_WAIT);
    template.setSessionTransacted(mode == Mode.TRANSACTED);
    template.setSessionAcknowledgeMode(mode.code);
    List<String> seen = new ArrayList<>();
    for (Message message; (message = template.receive(queue)) != null;) seen.add(show(message));
    return result(
        "received", seen.size(), "kinds", new TreeSet<>(seen), "dead", deadLetters(15 - seen.size()).size());
  }

  public Object convertedBodies(Factory factory) {
    JmsTemplate template = template(factory);
    List<Object> received = new ArrayList<>();
    for (Object body :
        List.of("text", new byte[] {1, 2}, Map.of("n", 1), new ArrayList<>(List.of("object")))) {
      template.convertAndSend(name, body);
      received.add(template.receiveAndConvert(name));
    }
    return received;
  }

  public Object selectedAndBrowsed(Factory factory) throws Exception {
    for (int n = 0; n < 4; n++) send(queue, text("" + n, "n", n));
    JmsTemplate template = template(factory);
    String selected = show(template.receiveSelected(queue, "n = 2"));
    Integer browsed = template.browse(
        queue, (unused, browser) -> Collections.list((Enumeration<?>) browser.getEnumeration()).size());
    return result("selected", selected, "browsed", browsed, "left", drain(queue));
  }

  public Object requestAndReply(Factory factory) throws Exception {
    start(container(queue, (request, own) -> {
      own.createProducer(request.getJMSReplyTo()).send(own.createTextMessage("re: " + show(request)));
    }));
    JmsTemplate template = template(factory);
    List<String> replies = new ArrayList<>();
    for (String body : List.of("a", "b", "c"))
      replies.add(show(template.sendAndReceive(queue, own -> own.createTextMessage(body))));
    return replies;
  }

  public Object transactionManager() throws Exception {
    JmsTemplate template = template(Factory.PLAIN);
    TransactionTemplate transaction =
        new TransactionTemplate(new JmsTransactionManager(template.getConnectionFactory()));
    send(queue, "a", "b");
    for (boolean fail : new boolean[] {true, false}) {
      transaction.executeWithoutResult(status -> {
        template.convertAndSend(
            name + "-output", template.receiveAndConvert(queue) + (fail ? " failed" : " done"));
        if (fail) status.setRollbackOnly();
      });
    }
    return result("input", drain(queue), "output", drain(session.createQueue(name + "-output")));
  }

  public Object listenerGetsEachOnce(Cache cache) throws Exception {
    for (int n = 0; n < 15; n++) send(queue, "" + n);
    var container = container(queue, (message, own) -> heard.add(show(message)));
    container.setCacheLevel(cache.ordinal());
    start(container);
    return hear(15);
  }

  public Object listenerFailsOnOneMessage(Cache cache) throws Exception {
    send(queue, "poison", "last");
    var container = container(queue, (message, own) -> {
      heard.add(show(message));
      if (show(message).startsWith("poison")) throw new RuntimeException("the listener failed");
    });
    container.setCacheLevel(cache.ordinal());
    start(container);
    return result("heard", hear(11), "dead", deadLetters(1));
  }

  public Object concurrentListeners() throws Exception {
    var container = container(queue, (message, own) -> heard.add(show(message)));
    container.setConcurrency("2-4");
    container.setMaxMessagesPerTask(3);
    start(container);
    send(queue, Collections.nCopies(60, "m").toArray());
    Set<String> kinds = new TreeSet<>(hear(60));
    container.shutdown();
    return result("kinds", kinds, "more", heard.size(), "left", drain(queue), "dead", deadLetters(0));
  }

  public Object durableListenerRestarts() throws Exception {
    try (Connection first = connectAs(name)) {
      first.createSession().createDurableConsumer(topic, "sub");
    }
    List<String> all = new ArrayList<>();
    for (String body : List.of("a", "b")) {
      send(topic, body);
      var container = container(topic, (message, own) -> heard.add(show(message)));
      container.setClientId(name);
      container.setDurableSubscriptionName("sub");
      start(container);
      all.addAll(hear(1));
      container.shutdown();
    }
    return all;
  }

  public Object sharedDurableListeners() throws Exception {
    session.createSharedDurableConsumer(topic, name).close();
    var container = container(topic, (message, own) -> heard.add(show(message)));
    container.setSubscriptionShared(true);
    container.setDurableSubscriptionName(name);
    container.setConcurrentConsumers(3);
    start(container);
    send(topic, "a", "b", "c", "d");
    List<String> all = hear(4);
    Collections.sort(all);
    container.shutdown();
    return result("heard", all, "more", heard.size());
  }
}
