import jakarta.jms.*;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;
import org.apache.activemq.artemis.core.transaction.impl.XidImpl;
import org.apache.activemq.artemis.jms.client.ActiveMQConnection;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;

/**
 * Lets the fault runner use Artemis's client. Each socket has one session. A line on it is a command, with
 * tabs between the fields, and so is the answer. A command that fails ends the socket and the session.
 */
class CoreDriver {
  // A client leaves a frozen member after this long.
  private static final String OPTIONS = "?callTimeout=1500&callFailoverTimeout=1500"
      + "&clientFailureCheckPeriod=1500&connectionTTL=10000";

  private ActiveMQConnectionFactory factory;
  private ActiveMQConnection connection;
  private Session session;
  private XAResource resource;
  private final Map<String, MessageProducer> producers = new HashMap<>();
  private MessageConsumer consumer;

  public static void main(String[] arguments) throws IOException {
    ServerSocket server =
        new ServerSocket(Integer.parseInt(arguments[0]), 0, InetAddress.getLoopbackAddress());
    while (true) {
      Socket socket = server.accept();
      new Thread(() -> new CoreDriver().serve(socket)).start();
    }
  }

  private void serve(Socket socket) {
    try (socket) {
      try {
        BufferedReader input = new BufferedReader(new InputStreamReader(socket.getInputStream()));
        for (String line; (line = input.readLine()) != null;)
          socket.getOutputStream().write((String.join("\t", execute(line.split("\t"))) + "\n").getBytes());
      } finally {
        cutOff();
      }
    } catch (Exception failure) {
      System.err.println(failure);
    }
    if (factory != null) factory.close();
  }

  /** A proper close can wait for a frozen member, while the old consumer still holds messages. */
  private void cutOff() {
    var core = connection == null ? null : connection.getSessionFactory().getConnection();
    if (core != null) core.getTransportConnection().forceClose();
  }

  private List<String> execute(String[] fields) throws JMSException, XAException {
    switch (fields[0]) {
      case "open" -> open(fields[1], fields[2]);
      case "send" -> send(fields[1], fields[2], fields.length > 3 ? fields[3] : null);
      case "receive" -> {
        return receive(fields[1]);
      }
      case "commit" -> session.commit();
      case "roll back" -> session.rollback();
      case "xa start" -> resource.start(xid(fields[1]), XAResource.TMNOFLAGS);
      case "xa prepare" -> {
        resource.end(xid(fields[1]), XAResource.TMSUCCESS);
        resource.prepare(xid(fields[1]));
      }
      case "xa recover" -> {
        Xid[] prepared = resource.recover(XAResource.TMSTARTRSCAN);
        return Arrays.stream(prepared).map(xid -> new String(xid.getGlobalTransactionId())).toList();
      }
      case "xa commit" -> resource.commit(xid(fields[1]), false);
      case "xa roll back" -> resource.rollback(xid(fields[1]));
      default -> throw new IllegalArgumentException(fields[0]);
    }
    return List.of();
  }

  private void open(String broker, String kind) throws JMSException {
    factory = new ActiveMQConnectionFactory("tcp://" + broker + OPTIONS);
    if (kind.equals("xa")) {
      XAConnection xa = factory.createXAConnection();
      connection = (ActiveMQConnection) xa;
      session = xa.createXASession();
      resource = ((XASession) session).getXAResource();
    } else {
      connection = (ActiveMQConnection) factory.createConnection();
      session = connection.createSession(
          kind.equals("plain") ? Session.AUTO_ACKNOWLEDGE : Session.SESSION_TRANSACTED);
    }
    connection.start();
  }

  private void send(String queue, String body, String duplicateId) throws JMSException {
    if (!producers.containsKey(queue))
      producers.put(queue, session.createProducer(session.createQueue(queue)));
    Message message = session.createTextMessage(body);
    if (duplicateId != null) message.setStringProperty("_AMQ_DUPL_ID", duplicateId);
    producers.get(queue).send(message);
  }

  /** One message, and those that have come with it. A session receives from one queue only. */
  private List<String> receive(String queue) throws JMSException {
    if (consumer == null) consumer = session.createConsumer(session.createQueue(queue));
    List<String> bodies = new ArrayList<>();
    for (Message message;
        bodies.size() < 50 && (message = consumer.receive(bodies.isEmpty() ? 100 : 1)) != null;)
      bodies.add(message.getBody(String.class));
    return bodies;
  }

  private static Xid xid(String id) { return new XidImpl(new byte[] {1}, 1, id.getBytes()); }
}
