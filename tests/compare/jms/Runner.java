import com.google.gson.GsonBuilder;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.*;
import java.util.concurrent.*;
import java.util.regex.Pattern;

/**
 * Runs the scenarios whose names match, and prints their results as one JSON object.
 *
 * <p>A scenario is a public method of a subclass of Scenario. It runs once for each combination of its
 * parameters, which are enums. The arguments are the broker's port, the pattern, and the classes to look in.
 */
public class Runner {
  static final int THREADS = 12;

  public static void main(String[] arguments) throws Exception {
    int port = Integer.parseInt(arguments[0]);
    Pattern pattern = Pattern.compile(arguments[1]);
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    Map<String, Future<Object>> running = new TreeMap<>();
    for (String className : Arrays.copyOfRange(arguments, 2, arguments.length)) {
      Class<?> topic = Class.forName(className);
      if (topic.getSuperclass() != Scenario.class) continue;
      for (Method method : topic.getDeclaredMethods()) {
        if (!Modifier.isPublic(method.getModifiers())) continue;
        for (List<Object> variant : combinations(method.getParameterTypes())) {
          String name = nameOf(method, variant);
          if (!pattern.matcher(name).find()) continue;
          running.put(name, pool.submit(() -> run(port, name, method, variant)));
        }
      }
    }
    Map<String, Object> results = new TreeMap<>();
    for (var entry : running.entrySet()) results.put(entry.getKey(), entry.getValue().get());
    System.out.write(new GsonBuilder().serializeNulls().create().toJson(results).getBytes("UTF-8"));
    System.out.flush();
    System.exit(0);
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
    String name = "jms." + method.getDeclaringClass().getName() + "." + method.getName();
    for (Object constant : variant) name += "." + constant;
    return name.replaceAll("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_").toLowerCase(Locale.ROOT);
  }

  static Object run(int port, String name, Method method, List<Object> variant) throws Exception {
    Scenario scenario = (Scenario) method.getDeclaringClass().getDeclaredConstructor().newInstance();
    try {
      scenario.start(port, name);
      return method.invoke(scenario, variant.toArray());
    } catch (Exception failure) {
      Throwable cause = failure instanceof InvocationTargetException ? failure.getCause() : failure;
      StringBuilder trace = new StringBuilder(cause.toString());
      for (StackTraceElement frame : cause.getStackTrace()) {
        if (!frame.getClassName().contains(".")) trace.append("\n  at ").append(frame);
      }
      return Map.of("broke", trace.toString());
    } finally {
      scenario.stop();
    }
  }
}
