import javax.jms.*;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.qpid.jms.JmsConnectionFactory;

/** Connects to each URL without a user name, and prints one line of what it was allowed to do. */
public class Certificates {
  public static void main(String[] urls) {
    for (String url : urls) {
      ConnectionFactory factory =
          url.startsWith("amqps:") ? new JmsConnectionFactory(url) : new ActiveMQConnectionFactory(url);
      try (Connection connection = factory.createConnection()) {
        connection.start();
        System.out.println("result " + exchange(connection, "orders") + ", " + exchange(connection, "payroll"));
      } catch (JMSSecurityException refusal) {
        System.out.println("result login refused");
      } catch (JMSException failure) {
        System.out.println("result " + failure);
      }
    }
    System.exit(0);
  }

  static String exchange(Connection connection, String name) throws JMSException {
    try (Session session = connection.createSession()) {
      Queue queue = session.createQueue(name);
      session.createProducer(queue).send(session.createTextMessage("allowed"));
      return name + " " + session.createConsumer(queue).receive(20_000).getBody(String.class);
    } catch (JMSSecurityException refusal) {
      return name + " refused";
    }
  }
}
