import jakarta.jms.*;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.activemq.artemis.api.core.ActiveMQException;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.api.core.client.ClientSession;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.activemq.artemis.jms.client.ActiveMQSession;
import org.apache.qpid.jms.JmsConnectionFactory;

/** The only code that names the classes of a JMS client: Artemis's for Core, or Qpid's for AMQP. */
record Client(boolean isCore, int port) {
  private static final Map<String, ConnectionFactory> CORE_FACTORIES = new ConcurrentHashMap<>();

  Client through(Wire wire) { return new Client(isCore, wire.port()); }

  String noPrefetch() { return isCore ? "consumerWindowSize=0" : "jms.prefetchPolicy.all=0"; }

  /** Every send outside a transaction waits for the broker's answer. `more` has further URL options. */
  ConnectionFactory factory(String more) {
    String url = (isCore ? coreUrl() : amqpUrl()) + (more.isEmpty() ? "" : "&" + more);
    if (isCore) return CORE_FACTORIES.computeIfAbsent(url, ActiveMQConnectionFactory::new);
    return new JmsConnectionFactory(url);
  }

  private String coreUrl() {
    String options = "blockOnNonDurableSend=true&callTimeout=" + Scenario.PATIENCE_MS;
    // An address that the broker announces must not lead around a Wire.
    options += "&useTopologyForLoadBalancing=false";
    return "tcp://127.0.0.1:" + port + "?" + options;
  }

  private String amqpUrl() {
    String options = "jms.forceSyncSend=true";
    // A receive with a timeout then asks the broker before it returns null.
    options += "&jms.receiveLocalOnly=false&jms.receiveNoWaitLocalOnly=false";
    // The broker judges selectors, and expiry too.
    options += "&jms.validateSelector=false&jms.localMessageExpiry=false";
    options += "&jms.requestTimeout=" + Scenario.PATIENCE_MS + "&jms.sendTimeout=" + Scenario.PATIENCE_MS;
    return "amqp://127.0.0.1:" + port + "?" + options;
  }

  /** Asks about a queue on a Core session. The broker answers after all that the session sent before. */
  @SuppressWarnings({"deprecation", "removal"}) // The old client has no SimpleString.of.
  static ClientSession.QueueQuery query(Session session, String queue) throws JMSException {
    try {
      return ((ActiveMQSession) session).getCoreSession().queueQuery(new SimpleString(queue));
    } catch (ActiveMQException failure) {
      throw new JMSException(failure.toString());
    }
  }
}
