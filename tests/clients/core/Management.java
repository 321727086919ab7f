import jakarta.jms.*;
import org.apache.activemq.artemis.api.jms.management.JMSManagementHelper;

/** A call that Baton lacks gets an answer that says so, and the next call works. */
class Management extends Check {
  @Override
  void run() throws Exception {
    QueueSession session = ((QueueConnection) connect()).createQueueSession(false, Session.AUTO_ACKNOWLEDGE);
    var requestor = new QueueRequestor(session, session.createQueue("activemq.management"));

    Message request = session.createMessage();
    JMSManagementHelper.putOperationInvocation(request, "broker", "forceFailover");
    Message reply = requestor.request(request);
    expect(false, JMSManagementHelper.hasOperationSucceeded(reply));
    expect("the management call forceFailover on broker is not supported: use the `baton` command or its "
            + "HTTP API",
        JMSManagementHelper.getResult(reply));

    request = session.createMessage();
    JMSManagementHelper.putAttribute(request, "broker", "Started");
    expect(true, JMSManagementHelper.getResult(requestor.request(request)));
  }
}
