import static javax.transaction.xa.XAResource.*;

import jakarta.jms.*;
import jakarta.jms.Queue;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.transaction.xa.*;

/** XA, with the calls that a transaction manager makes, and those that it should not. */
class Xa extends CoreScenario {
  enum Outcome { ONE_PHASE, TWO_PHASES, ROLLBACK, PREPARE_AND_ROLLBACK }

  enum Decision { COMMIT, ROLLBACK }

  enum Ending { CLOSE, CRASH }

  enum State { UNKNOWN, ACTIVE, SUSPENDED, ENDED, PREPARED, COMMITTED, ROLLED_BACK }

  enum Call { START, JOIN, RESUME, END, PREPARE, COMMIT_ONE_PHASE, COMMIT, ROLLBACK, FORGET }

  /** Long enough to prepare a branch on a busy machine. */
  static final int TIMEOUT_S = 3;

  record Id(int getFormatId, byte[] getGlobalTransactionId, byte[] getBranchQualifier) implements Xid {}

  static final Map<Integer, String> CODES =
      Map.of(XAException.XAER_RMERR, "XAER_RMERR", XAException.XAER_NOTA, "XAER_NOTA", XAException.XAER_INVAL,
          "XAER_INVAL", XAException.XAER_PROTO, "XAER_PROTO", XAException.XAER_RMFAIL, "XAER_RMFAIL",
          XAException.XAER_DUPID, "XAER_DUPID", XAException.XA_RETRY, "XA_RETRY", XAException.XA_RBROLLBACK,
          "XA_RBROLLBACK", XAException.XA_RBOTHER, "XA_RBOTHER", XAException.XA_RBTIMEOUT, "XA_RBTIMEOUT");

  /** An XA session with a connection of its own. */
  class Party {
    final Connection connection;
    final XASession session;
    final XAResource resource;

    Party() throws Exception { this(adopt(((XAConnectionFactory) factory()).createXAConnection(), null)); }

    Party(Connection connection) throws Exception {
      this.connection = connection;
      session = ((XAConnection) connection).createXASession();
      resource = session.getXAResource();
    }

    /** Starts a branch that consumes "input" and sends "output". */
    void work(Xid xid) throws Exception {
      send(queue, "input");
      resource.start(xid, TMNOFLAGS);
      try (MessageConsumer consumer = session.createConsumer(queue)) {
        next(consumer);
      }
      put("output");
    }

    void put(Object message) throws JMSException { send(session, output(), message); }

    void finish(Xid xid, Outcome outcome) throws XAException {
      if (outcome == Outcome.TWO_PHASES || outcome == Outcome.PREPARE_AND_ROLLBACK) resource.prepare(xid);
      switch (outcome) {
        case ONE_PHASE, TWO_PHASES -> resource.commit(xid, outcome == Outcome.ONE_PHASE);
        case ROLLBACK, PREPARE_AND_ROLLBACK -> resource.rollback(xid);
      }
    }

    void decide(Xid xid, Decision decision) throws XAException {
      switch (decision) {
        case COMMIT -> resource.commit(xid, false);
        case ROLLBACK -> resource.rollback(xid);
      }
    }

    /** This scenario's prepared branches, each as its format and qualifier. */
    List<String> recovered() throws XAException {
      return Arrays.stream(resource.recover(TMSTARTRSCAN))
          .filter(xid -> Arrays.equals(xid.getGlobalTransactionId(), globalId()))
          .map(xid -> xid.getFormatId() + " " + Samples.brief(xid.getBranchQualifier()))
          .sorted()
          .toList();
    }

    void end(Ending ending) throws Exception {
      switch (ending) {
        case CLOSE -> connection.close();
        case CRASH -> crash(connection);
      }
    }
  }

  Party partyToCrash() throws Exception {
    return new Party(connectToCrash(null, factory -> ((XAConnectionFactory) factory).createXAConnection()));
  }

  byte[] globalId() {
    return UUID.nameUUIDFromBytes(name.getBytes(StandardCharsets.UTF_8))
        .toString()
        .getBytes(StandardCharsets.UTF_8);
  }

  Xid xid(int branch) { return new Id(7, globalId(), new byte[] {(byte) branch}); }

  Xid xid() { return xid(1); }

  Queue output() throws JMSException { return session.createQueue(name + "-output"); }

  /** Consumes what is in both queues. */
  Object effects(int inputsAtLeast) throws Exception {
    return result("input", drain(queue, inputsAtLeast), "output", drain(output()));
  }

  /** Returns "ok", or the name of the XA error. */
  static String answer(Action action) throws Exception {
    try {
      action.run();
      return "ok";
    } catch (XAException refusal) {
      return CODES.getOrDefault(refusal.errorCode, "error " + refusal.errorCode);
    }
  }

  public Object consumeAndSend(Outcome outcome) throws Exception {
    Party party = new Party();
    party.work(xid());
    party.resource.end(xid(), TMSUCCESS);
    Object before = effects(0);
    party.finish(xid(), outcome);
    return result("before", before, "after", effects(0), "recovered", party.recovered());
  }

  public Object finishedByAnotherConnection(Outcome outcome) throws Exception {
    Party party = new Party();
    party.work(xid());
    party.resource.end(xid(), TMSUCCESS);
    new Party().finish(xid(), outcome);
    return effects(0);
  }

  public Object consumerKeptAcrossBranches() throws Exception {
    send(queue, "a", "b", "c");
    Party party = new Party();
    MessageConsumer consumer = party.session.createConsumer(queue);
    List<String> seen = new ArrayList<>();
    for (Outcome outcome :
        List.of(Outcome.ONE_PHASE, Outcome.ROLLBACK, Outcome.PREPARE_AND_ROLLBACK, Outcome.TWO_PHASES)) {
      Xid xid = xid(outcome.ordinal());
      party.resource.start(xid, TMNOFLAGS);
      seen.add(show(next(consumer)));
      party.resource.end(xid, TMSUCCESS);
      party.finish(xid, outcome);
    }
    party.connection.close();
    return result("seen", seen, "left", drain(queue));
  }

  public Object largeToATopic(Outcome outcome) throws Exception {
    MessageConsumer subscriber = session.createConsumer(topic);
    Party party = new Party();
    party.resource.start(xid(), TMNOFLAGS);
    send(party.session, topic, Samples.noise(120_000));
    party.resource.end(xid(), TMSUCCESS);
    party.finish(xid(), outcome);
    send(topic, "last");
    return Large.read(subscriber, 1);
  }

  public Object emptyBranch() throws Exception {
    Party party = new Party();
    party.resource.start(xid(), TMNOFLAGS);
    party.resource.end(xid(), TMSUCCESS);
    int vote = party.resource.prepare(xid());
    List<String> recovered = party.recovered();
    return result(
        "vote", vote, "recovered", recovered, "commit", answer(() -> party.decide(xid(), Decision.COMMIT)));
  }

  public Object outsideABranch() throws Exception {
    send(queue, "input");
    Party party = new Party();
    next(party.session.createConsumer(queue));
    party.put("output");
    party.connection.close();
    return effects(0);
  }

  public Object recoverListsOnlyPrepared() throws Exception {
    Party party = new Party();
    List<Xid> xids =
        List.of(xid(1), new Id(8, globalId(), new byte[] {1}), new Id(0, globalId(), new byte[0]),
            new Id(Integer.MAX_VALUE, globalId(), new byte[Xid.MAXBQUALSIZE]), xid(2));
    for (Xid xid : xids) {
      party.resource.start(xid, TMNOFLAGS);
      party.put("a");
      party.resource.end(xid, TMSUCCESS);
    }
    for (Xid xid : xids.subList(0, 4)) party.resource.prepare(xid);
    List<String> prepared = new Party().recovered();
    party.decide(xids.get(0), Decision.COMMIT);
    party.decide(xids.get(2), Decision.ROLLBACK);
    return result("prepared", prepared, "after two decisions", party.recovered(), "stored", drain(output()));
  }

  public Object preparedSurvivesItsConnection(Ending ending, Decision decision) throws Exception {
    Party party = partyToCrash();
    party.work(xid());
    party.resource.end(xid(), TMSUCCESS);
    party.resource.prepare(xid());
    party.end(ending);
    Party recovery = new Party();
    Map<String, Object> seen = result("meanwhile", effects(0), "recovered", recovery.recovered());
    recovery.decide(xid(), decision);
    seen.put("after", effects(decision == Decision.COMMIT ? 0 : 1));
    return seen;
  }

  public Object activeWhenItsConnectionEnds(Ending ending) throws Exception {
    Party party = partyToCrash();
    party.work(xid());
    party.end(ending);
    Object meanwhile = effects(ending == Ending.CRASH ? 1 : 0);
    String rollback = answer(() -> new Party().resource.rollback(xid()));
    return result("meanwhile", meanwhile, "rollback", rollback, "after", effects(0));
  }

  public Object endedWhenItsConnectionEnds(Ending ending) throws Exception {
    Party party = partyToCrash();
    party.work(xid());
    party.resource.end(xid(), TMSUCCESS);
    party.end(ending);
    return result(
        "commit", answer(() -> new Party().finish(xid(), Outcome.TWO_PHASES)), "effects", effects(0));
  }

  public Object suspendedForAnotherBranch(Decision decision) throws Exception {
    Party party = new Party();
    party.work(xid(1));
    party.resource.end(xid(1), TMSUSPEND);
    party.resource.start(xid(2), TMNOFLAGS);
    party.put("other branch");
    party.resource.end(xid(2), TMSUCCESS);
    party.resource.commit(xid(2), true);
    party.resource.start(xid(1), TMRESUME);
    party.put("resumed");
    party.resource.end(xid(1), TMSUCCESS);
    party.resource.prepare(xid(1));
    party.decide(xid(1), decision);
    return effects(0);
  }

  public Object endedWhileSuspended() throws Exception {
    Party party = new Party();
    party.work(xid());
    party.resource.end(xid(), TMSUSPEND);
    String end = answer(() -> party.resource.end(xid(), TMSUCCESS));
    return result(
        "end", end, "commit", answer(() -> party.finish(xid(), Outcome.TWO_PHASES)), "effects", effects(0));
  }

  public Object joinedFromAnotherConnection(Outcome outcome) throws Exception {
    Party first = new Party();
    Party second = new Party();
    first.work(xid());
    second.resource.start(xid(), TMJOIN);
    second.put("joined");
    second.resource.end(xid(), TMSUCCESS);
    first.resource.end(xid(), TMSUCCESS);
    first.finish(xid(), outcome);
    return result("same manager", first.resource.isSameRM(second.resource), "effects", effects(0));
  }

  public Object joinedAgainAfterItsEnd() throws Exception {
    Party party = new Party();
    party.work(xid());
    party.resource.end(xid(), TMSUCCESS);
    party.resource.start(xid(), TMJOIN);
    party.put("joined");
    party.resource.end(xid(), TMSUCCESS);
    party.finish(xid(), Outcome.TWO_PHASES);
    return effects(0);
  }

  public Object endedWithFailure(Outcome outcome) throws Exception {
    Party party = new Party();
    party.work(xid());
    String end = answer(() -> party.resource.end(xid(), TMFAIL));
    return result("end", end, "finish", answer(() -> party.finish(xid(), outcome)), "effects", effects(0));
  }

  public Object timeoutSetting() throws Exception {
    XAResource resource = new Party().resource;
    return List.of(resource.getTransactionTimeout(), resource.setTransactionTimeout(20),
        resource.getTransactionTimeout());
  }

  public Object timedOutAfterItsEnd() throws Exception {
    Party party = new Party();
    party.resource.setTransactionTimeout(TIMEOUT_S);
    party.work(xid());
    // On a slow machine the time may be up already.
    answer(() -> party.resource.end(xid(), TMSUCCESS));
    Object effects = effects(1);
    return result("effects", effects, "prepare", answer(() -> party.resource.prepare(xid())));
  }

  public Object timedOutWhileActive() throws Exception {
    Party party = new Party();
    party.resource.setTransactionTimeout(TIMEOUT_S);
    party.work(xid());
    List<String> input = drain(queue, 1);
    party.put("late");
    String end = answer(() -> party.resource.end(xid(), TMSUCCESS));
    String commit = answer(() -> party.resource.commit(xid(), true));
    return result("input", input, "end", end, "commit", commit, "output", drain(output()));
  }

  /** A later branch with the same timeout shows when the first one's time is over. */
  public Object preparedNeverTimesOut() throws Exception {
    Party party = new Party();
    party.resource.setTransactionTimeout(TIMEOUT_S);
    party.work(xid(1));
    party.resource.end(xid(1), TMSUCCESS);
    party.resource.prepare(xid(1));
    party.work(xid(2));
    List<String> returned = drain(queue, 1);
    String commit = answer(() -> new Party().decide(xid(1), Decision.COMMIT));
    return result("returned", returned, "commit", commit, "effects", effects(0));
  }

  public Object duplicateId(Outcome outcome) throws Exception {
    send(output(), text("first", "_AMQ_DUPL_ID", "x"));
    Party party = new Party();
    party.work(xid());
    party.put(text("again", "_AMQ_DUPL_ID", "x"));
    String end = answer(() -> party.resource.end(xid(), TMSUCCESS));
    String finish = answer(() -> party.finish(xid(), outcome));
    String rollback = answer(() -> party.resource.rollback(xid()));
    return result("end", end, "finish", finish, "rollback", rollback, "effects", effects(0));
  }

  public Object startWhileInAnotherBranch() throws Exception {
    Party party = new Party();
    party.work(xid(1));
    String start = answer(() -> party.resource.start(xid(2), TMNOFLAGS));
    return result("start", start, "end of the first", answer(() -> party.resource.end(xid(1), TMSUCCESS)));
  }

  public Object suspendOutsideABranch() throws Exception {
    return answer(() -> new Party().resource.end(xid(), TMSUSPEND));
  }

  void reach(Party party, Xid xid, State state) throws Exception {
    if (state == State.UNKNOWN) return;
    party.resource.start(xid, TMNOFLAGS);
    party.put("a");
    if (state == State.ACTIVE) return;
    party.resource.end(xid, state == State.SUSPENDED ? TMSUSPEND : TMSUCCESS);
    if (state == State.PREPARED) party.resource.prepare(xid);
    if (state == State.COMMITTED) party.finish(xid, Outcome.TWO_PHASES);
    if (state == State.ROLLED_BACK) party.finish(xid, Outcome.ROLLBACK);
  }

  static void make(Call call, XAResource resource, Xid xid) throws XAException {
    switch (call) {
      case START -> resource.start(xid, TMNOFLAGS);
      case JOIN -> resource.start(xid, TMJOIN);
      case RESUME -> resource.start(xid, TMRESUME);
      case END -> resource.end(xid, TMSUCCESS);
      case PREPARE -> resource.prepare(xid);
      case COMMIT_ONE_PHASE -> resource.commit(xid, true);
      case COMMIT -> resource.commit(xid, false);
      case ROLLBACK -> resource.rollback(xid);
      case FORGET -> resource.forget(xid);
    }
  }

  /** The answer to each call, on a branch of its own in that state. */
  Object answers(State state, boolean fromAnotherSession) throws Exception {
    Connection connection = new Party().connection;
    Map<String, Object> answers = new LinkedHashMap<>();
    for (Call call : Call.values()) {
      Xid xid = xid(call.ordinal());
      Party owner = new Party(connection);
      reach(owner, xid, state);
      XAResource caller = (fromAnotherSession ? new Party(connection) : owner).resource;
      answers.put(call.name().toLowerCase(Locale.ROOT), answer(() -> make(call, caller, xid)));
    }
    return answers;
  }

  public Object callsByTheOwner(State state) throws Exception { return answers(state, false); }

  public Object callsByAnotherSession(State state) throws Exception { return answers(state, true); }
}
