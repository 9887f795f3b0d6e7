package kalku.protocol;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class MessagesTest {
    @Test
    void unknownFieldsAreIgnored() {
        assertEquals(
                new Request.Build(List.of(new Request.Site(1, 7)), List.of()),
                Request.parse("{\"type\":\"build\",\"sites\":[{\"key\":1,\"data\":7,\"new\":[{}]}],\"units\":null}"));
    }

    @Test
    void absentFieldsAreEmpty() {
        assertEquals(
                new Request.Hello(0, false, "", "", "", "", "", null, false, 512),
                Request.parse("{\"type\":\"hello\",\"memory_limit_mb\":512}"));
    }

    @Test
    void aRequestWithoutFieldsKeepsItsType() {
        assertEquals(new Request.Bare("abort"), Request.parse("{\"type\":\"abort\"}"));
    }

    @Test
    void aReplyIsNamedAfterItsRecordAndLeavesOutNulls() {
        assertEquals(
                "{\"toolchain\":\"JDK\",\"outside_trees\":[\"/lib\"],\"type\":\"prepared\"}",
                new Reply.Prepared("JDK", null, null, null, List.of("/lib")).toLine());
        assertEquals("{\"type\":\"error\",\"message\":\"no\"}", new Reply.Note("error", "no").toLine());
    }

    @Test
    void aTestIsReadBackAsItWasSent() {
        Reply.TestData data = new Reply.TestData("A", 1, Map.of("shop.Cache", Long.MAX_VALUE - 1), true);
        List<Integer> keys = List.of(1, 2);
        List<String> none = List.of();
        Reply.Test sent = new Reply.Test(
                ". a", "a", ".", Reply.Status.SKIPPED, "", 0.5, keys, keys, keys, keys, none, none, true, 9, none,
                data);
        assertEquals(sent, Request.parse(sent.toLine()));
    }

    @Test
    void aStatusIsWrittenInLowerCase() {
        assertEquals("compile_error", Records.toJson(Reply.Cast.compileError("")).get("status"));
    }
}
