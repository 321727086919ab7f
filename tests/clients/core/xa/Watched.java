import java.util.HashMap;
import java.util.Map;
import javax.transaction.xa.XAException;
import javax.transaction.xa.XAResource;
import javax.transaction.xa.Xid;

/** Passes the manager's calls on to a resource, and lets a check act around the next call of a kind. */
class Watched implements XAResource {
  interface Around {
    void run(Check.Action call) throws Exception;
  }

  private final XAResource resource;
  private final Map<String, Around> plans = new HashMap<>();
  Xid branch;
  int lastError;

  Watched(XAResource resource) { this.resource = resource; }

  void around(String call, Around plan) { plans.put(call, plan); }

  boolean plansHaveRun() { return plans.isEmpty(); }

  private void pass(String name, Check.Action call) throws XAException {
    try {
      Around plan = plans.remove(name);
      (plan == null ? (Around) Check.Action::run : plan).run(call);
    } catch (XAException error) {
      lastError = error.errorCode;
      throw error;
    } catch (Exception other) {
      throw new AssertionError(other);
    }
  }

  @Override
  public void start(Xid xid, int flags) throws XAException {
    branch = xid;
    resource.start(xid, flags);
  }

  @Override
  public void end(Xid xid, int flags) throws XAException {
    pass("end", () -> resource.end(xid, flags));
  }

  @Override
  public int prepare(Xid xid) throws XAException {
    pass("prepare", () -> Check.expect(XA_OK, resource.prepare(xid)));
    return XA_OK;
  }

  @Override
  public void commit(Xid xid, boolean onePhase) throws XAException {
    pass("commit", () -> resource.commit(xid, onePhase));
  }

  @Override
  public void rollback(Xid xid) throws XAException {
    pass("rollback", () -> resource.rollback(xid));
  }

  @Override
  public void forget(Xid xid) throws XAException {
    resource.forget(xid);
  }

  @Override
  public Xid[] recover(int flags) throws XAException {
    return resource.recover(flags);
  }

  @Override
  public boolean isSameRM(XAResource other) {
    return other == this;
  }

  @Override
  public int getTransactionTimeout() throws XAException {
    return resource.getTransactionTimeout();
  }

  @Override
  public boolean setTransactionTimeout(int seconds) throws XAException {
    return resource.setTransactionTimeout(seconds);
  }
}
