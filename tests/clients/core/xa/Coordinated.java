import com.arjuna.ats.arjuna.common.Uid;
import com.arjuna.ats.arjuna.common.recoveryPropertyManager;
import com.arjuna.ats.arjuna.objectstore.StateStatus;
import com.arjuna.ats.arjuna.objectstore.StoreManager;
import com.arjuna.ats.arjuna.recovery.RecoveryManager;
import com.arjuna.ats.internal.jta.recovery.arjunacore.XARecoveryModule;
import com.arjuna.ats.jta.common.jtaPropertyManager;
import com.arjuna.ats.jta.recovery.XAResourceRecoveryHelper;
import jakarta.jms.*;
import jakarta.transaction.TransactionManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.transaction.xa.XAResource;
import org.h2.jdbcx.JdbcDataSource;

/** Narayana's transactions across Baton and H2. Each consumes an order, inserts a row and sends a reply. */
abstract class Coordinated extends Check {
  static final TransactionManager MANAGER;
  private static final RecoveryManager RECOVERY;

  static {
    System.setProperty("CoreEnvironmentBean.nodeIdentifier", "tests");
    System.setProperty("CoordinatorEnvironmentBean.transactionStatusManagerEnable", "false");
    recoveryPropertyManager.getRecoveryEnvironmentBean().setRecoveryBackoffPeriod(1);
    jtaPropertyManager.getJTAEnvironmentBean().setXaRecoveryNodes(List.of("tests"));
    jtaPropertyManager.getJTAEnvironmentBean().setOrphanSafetyInterval(0);
    // Otherwise Narayana keeps for ever the record of a commit that was stored and never answered.
    jtaPropertyManager.getJTAEnvironmentBean().setXaAssumeRecoveryComplete(true);
    MANAGER = com.arjuna.ats.jta.TransactionManager.transactionManager();
    RECOVERY = RecoveryManager.manager(RecoveryManager.DIRECT_MANAGEMENT);
  }

  Watched baton;
  Watched database;
  private XASession session;
  private MessageConsumer orders;
  private java.sql.Connection sql;
  private XAResource[] forRecovery;
  private final List<Uid> transactions = new ArrayList<>();

  void open(String... texts) throws Exception {
    XAConnection connection = start(factory("").createXAConnection());
    session = connection.createXASession();
    baton = new Watched(session.getXAResource());
    Session plain = connection.createSession(false, Session.AUTO_ACKNOWLEDGE);
    send(plain, plain.createQueue(name), texts);
    orders = session.createConsumer(session.createQueue(name));

    JdbcDataSource source = new JdbcDataSource();
    source.setURL("jdbc:h2:./" + name);
    var rows = source.getXAConnection();
    database = new Watched(rows.getXAResource());
    sql = rows.getConnection();
    sql.createStatement().execute("create table orders (text varchar)");

    XAResource recovering = start(factory("").createXAConnection()).createXASession().getXAResource();
    forRecovery = new XAResource[] {recovering, source.getXAConnection().getXAResource()};
  }

  /** Does the work, and leaves the transaction open. The resources prepare and commit in the given order. */
  void takeOrder(XAResource... resources) throws Exception {
    MANAGER.begin();
    transactions.add(((com.arjuna.ats.jta.transaction.Transaction) MANAGER.getTransaction()).get_uid());
    for (XAResource resource : resources) MANAGER.getTransaction().enlistResource(resource);
    String order = next(orders).getBody(String.class);
    try (var insert = sql.prepareStatement("insert into orders values (?)")) {
      insert.setString(1, order);
      insert.execute();
    }
    send(session, session.createQueue(name + ".replies"), order);
  }

  /** Runs the manager's recovery until neither it nor a resource has anything in doubt. */
  void recover() throws Exception {
    var helper = new XAResourceRecoveryHelper() {
      @Override
      public boolean initialise(String unused) {
        return true;
      }

      @Override
      public XAResource[] getXAResources() {
        return forRecovery;
      }
    };
    XARecoveryModule module = XARecoveryModule.getRegisteredXARecoveryModule();
    module.addXAResourceRecoveryHelper(helper);
    waitUntil("nothing is in doubt", () -> {
      if (!inDoubt()) return true;
      System.err.println(name + ": the manager's recovery runs");
      RECOVERY.scan();
      return false;
    });
    module.removeXAResourceRecoveryHelper(helper);
  }

  private boolean inDoubt() throws Exception {
    for (XAResource resource : forRecovery)
      if (resource.recover(XAResource.TMSTARTRSCAN).length > 0) return true;
    String type = new com.arjuna.ats.arjuna.AtomicAction().type();
    for (Uid transaction : transactions)
      if (StoreManager.getRecoveryStore().currentState(transaction, type) != StateStatus.OS_UNKNOWN)
        return true;
    return false;
  }

  List<String> rows() throws SQLException {
    List<String> texts = new ArrayList<>();
    try (var result = sql.createStatement().executeQuery("select text from orders order by text")) {
      while (result.next()) texts.add(result.getString(1));
    }
    return texts;
  }

  void expectEffects(List<String> waiting, List<String> rows, List<String> replies) throws Exception {
    orders.close();
    expect(waiting, drain(name));
    expect(rows, rows());
    expect(replies, drain(name + ".replies").stream().sorted().toList());
  }
}
