package kalku.build;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PatternsTest {
    private static List<String> listOf(String pattern) {
        return pattern == null ? List.of() : List.of(pattern);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            # includes           ; excludes   ; class              ; runs
                                 ;            ; shop.CartTest      ; true
                                 ;            ; TestCart           ; true
                                 ;            ; shop.CartTestCase  ; true
                                 ;            ; shop.CartIT        ; false
                                 ;            ; shop.Cart$OneTest  ; false
                                 ; **/Slow*   ; shop.Cart$OneTest  ; true
                                 ; **/Slow*   ; shop.SlowTest      ; false
            **/*Check.java       ;            ; shop.CartCheck     ; true
            **/*Check.java       ;            ; shop.CartTest      ; false
            shop.Cart?           ;            ; shop.Cart2         ; true
            shop/*               ;            ; shop.deep.Cart     ; false
            *Test, !Slow*        ;            ; shop.SlowTest      ; false
            !Slow*               ;            ; shop.CartTest      ; true
            CartTest#adds        ;            ; shop.CartTest      ; true
                                 ; CartTest#a ; shop.CartTest      ; true
            %regex[.*C{1,2}.*]   ;            ; shop.Cart          ; true
            **/*                 ;            ; shop.package-info  ; false
            """)
    void surefireChoosesClasses(String include, String exclude, String name, boolean runs) {
        assertEquals(runs, Patterns.surefire(listOf(include), listOf(exclude)).test(name));
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            CartTest#add*+drops ; shop.CartTest.addsTwo     ; true
            CartTest#add*+drops ; shop.CartTest.drops       ; true
            CartTest#add*+drops ; shop.CartTest.dropsTwo    ; false
            CartTest#adds       ; shop.CartTest$Nested.adds ; true
            CartTest#adds       ; shop.BigCartTest.adds     ; false
            CartTest#adds, Fee* ; shop.FeeTest.any          ; true
            """)
    void surefireChoosesMethods(String include, String name, boolean runs) {
        assertEquals(runs, name.matches(Patterns.surefireMethods(List.of(include)).orElseThrow()));
    }

    @Test
    void patternsOfClassesFilterNoMethods() {
        assertEquals(Optional.empty(), Patterns.surefireMethods(List.of("*Test")));
        assertEquals(Optional.empty(), Patterns.surefireExcludedMethods(List.of("Slow*")));
        assertEquals(Optional.empty(), Patterns.gradleFilter(List.of()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
                       ;         ; shop.Helper      ; true
                       ;         ; shop.CartTest$1  ; false
            shop/      ;         ; shop.deep.Cart   ; true
            *Test*     ;         ; shop.CartTest    ; false
            **/*Test*  ; **/it/* ; shop.it.CartTest ; false
            """)
    void gradleChoosesClasses(String include, String exclude, String name, boolean runs) {
        assertEquals(runs, Patterns.ant(listOf(include), listOf(exclude)).test(name));
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            CartTest      ; shop.CartTest.adds      ; true
            CartTest.adds ; shop.CartTest.drops     ; false
            CartTest      ; shop.BigCartTest.adds   ; false
            shop.*        ; shop.deep.CartTest.adds ; true
            *.adds        ; shop.CartTest.adds      ; true
            """)
    void gradleFiltersMethods(String pattern, String name, boolean runs) {
        assertEquals(runs, name.matches(Patterns.gradleFilter(List.of(pattern)).orElseThrow()));
    }
}
