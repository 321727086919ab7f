import jakarta.jms.ConnectionFactory;
import org.apache.qpid.jms.JmsConnectionFactory;

/** The only code that knows which JMS client runs the scenarios. */
class Client {
  static final int DEFAULT_PREFETCH = 1000;

  /** Every send outside a transaction waits for the broker's answer. */
  static ConnectionFactory factory(int port, int prefetch) {
    String options = "jms.forceSyncSend=true&jms.prefetchPolicy.all=" + prefetch;
    // A receive with a timeout then asks the broker before it returns null.
    options += "&jms.receiveLocalOnly=false&jms.receiveNoWaitLocalOnly=false";
    // The broker judges selectors, and expiry too.
    options += "&jms.validateSelector=false&jms.localMessageExpiry=false";
    options += "&jms.requestTimeout=" + Scenario.PATIENCE_MS + "&jms.sendTimeout=" + Scenario.PATIENCE_MS;
    return new JmsConnectionFactory("amqp://127.0.0.1:" + port + "?" + options);
  }
}
