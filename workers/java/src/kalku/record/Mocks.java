package kalku.record;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;

/** Asks Mockito, if the project has it, what its mocks have been asked. */
final class Mocks {
    record Invocation(String method, List<Object> arguments) {}

    private static final boolean PRESENT = ClassLoader.getSystemResource("org/mockito/MockingDetails.class") != null;

    private Mocks() {}

    static boolean isMock(Object object) {
        return PRESENT && (Boolean) ask(details(object), "MockingDetails", "isMock");
    }

    static List<Invocation> invocations(Object mock) {
        List<Invocation> invocations = new ArrayList<>();
        for (Object each : (Collection<?>) ask(details(mock), "MockingDetails", "getInvocations")) {
            Method method = (Method) ask(each, "invocation.InvocationOnMock", "getMethod");
            Object[] arguments = (Object[]) ask(each, "invocation.InvocationOnMock", "getArguments");
            invocations.add(new Invocation(method.getName(), Arrays.asList(arguments)));
        }
        return invocations;
    }

    private static Object details(Object object) {
        try {
            return Class.forName("org.mockito.Mockito")
                    .getMethod("mockingDetails", Object.class)
                    .invoke(null, object);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }

    private static Object ask(Object receiver, String type, String method) {
        try {
            return Class.forName("org.mockito." + type).getMethod(method).invoke(receiver);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
