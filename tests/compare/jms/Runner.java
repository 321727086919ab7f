import com.google.gson.GsonBuilder;
import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.Pattern;

/**
 * Runs the scenarios of one set whose names match, and prints their results as one JSON object.
 *
 * <p>A scenario is a public method of a subclass of Scenario, CoreScenario or CrossScenario. It runs once for
 * each combination of its parameters, which are enums, and a CrossScenario in both directions. The arguments
 * are the set, the broker's AMQP and Core ports, the pattern, and the classes to look in.
 */
public class Runner {
  static final int THREADS = 12;
  static final long LIMIT_MS = 2 * Scenario.PATIENCE_MS;

  /** One way to run the subclasses of `base`. Only a CrossScenario has a `far` client. */
  record Setup(Class<?> base, String suffix, Client client, Client far) {}

  static List<Setup> setups(String set, Client amqp, Client core) {
    if (set.equals("jms")) return List.of(new Setup(Scenario.class, "", amqp, null));
    if (set.equals("cross")) {
      return List.of(new Setup(CrossScenario.class, ".core_to_amqp", core, amqp),
          new Setup(CrossScenario.class, ".amqp_to_core", amqp, core));
    }
    return List.of(new Setup(CoreScenario.class, "", core, null), new Setup(Scenario.class, "", core, null));
  }

  public static void main(String[] arguments) throws Exception {
    // The clients print some of their complaints.
    PrintStream output = System.out;
    System.setOut(System.err);
    String set = arguments[0];
    Client amqp = new Client(false, Integer.parseInt(arguments[1]));
    Client core = new Client(true, Integer.parseInt(arguments[2]));
    Pattern pattern = Pattern.compile(arguments[3]);
    List<String> classNames = List.of(arguments).subList(4, arguments.length);
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    Map<String, Future<Object>> running = new TreeMap<>();
    for (Setup setup : setups(set, amqp, core)) {
      for (Method method : scenarios(setup.base(), classNames)) {
        for (List<Object> variant : combinations(method.getParameterTypes())) {
          String name = set + "." + nameOf(method, variant) + setup.suffix();
          if (!pattern.matcher(name).find()) continue;
          running.put(name, pool.submit(() -> limited(() -> run(setup, name, method, variant))));
        }
      }
    }
    Map<String, Object> results = new TreeMap<>();
    for (var entry : running.entrySet()) results.put(entry.getKey(), entry.getValue().get());
    output.write(new GsonBuilder().serializeNulls().create().toJson(results).getBytes("UTF-8"));
    output.flush();
    System.exit(0);
  }

  static List<Method> scenarios(Class<?> base, List<String> classNames) throws ClassNotFoundException {
    List<Method> methods = new ArrayList<>();
    for (String className : classNames) {
      Class<?> topic = Class.forName(className);
      if (topic.getSuperclass() != base) continue;
      for (Method method : topic.getDeclaredMethods()) {
        if (Modifier.isPublic(method.getModifiers())) methods.add(method);
      }
    }
    return methods;
  }

  static List<List<Object>> combinations(Class<?>[] enums) {
    List<List<Object>> combinations = List.of(List.of());
    for (Class<?> type : enums) {
      List<List<Object>> longer = new ArrayList<>();
      for (List<Object> start : combinations) {
        for (Object constant : type.getEnumConstants()) {
          longer.add(new ArrayList<>(start));
          longer.get(longer.size() - 1).add(constant);
        }
      }
      combinations = longer;
    }
    return combinations;
  }

  static String nameOf(Method method, List<Object> variant) {
    String name = method.getDeclaringClass().getName() + "." + method.getName();
    for (Object constant : variant) name += "." + constant;
    return name.replaceAll("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_").toLowerCase(Locale.ROOT);
  }

  /** The Core client waits for ever for some answers, so a scenario that hangs is left behind. */
  static Object limited(Callable<Object> scenario) throws Exception {
    FutureTask<Object> task = new FutureTask<>(scenario);
    Thread thread = new Thread(task);
    thread.start();
    try {
      return task.get(LIMIT_MS, TimeUnit.MILLISECONDS);
    } catch (TimeoutException hung) {
      return broke("it hangs", thread.getStackTrace());
    }
  }

  static Object run(Setup setup, String name, Method method, List<Object> variant) throws Exception {
    Scenario scenario = (Scenario) method.getDeclaringClass().getDeclaredConstructor().newInstance();
    try {
      scenario.start(setup.client(), name);
      if (scenario instanceof CrossScenario cross) cross.far.start(setup.far(), name);
      return method.invoke(scenario, variant.toArray());
    } catch (Exception failure) {
      Throwable cause = failure instanceof InvocationTargetException ? failure.getCause() : failure;
      return broke(cause.toString(), cause.getStackTrace());
    } finally {
      scenario.stop();
    }
  }

  static Object broke(String why, StackTraceElement[] frames) {
    StringBuilder trace = new StringBuilder(why);
    for (StackTraceElement frame : frames) {
      if (!frame.getClassName().contains(".")) trace.append("\n  at ").append(frame);
    }
    return Map.of("broke", trace.toString());
  }
}
