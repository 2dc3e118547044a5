#include "unit.h"

#include <pthread.h>

#include "lib/symbol/demangle.h"

static void assert_demangles(const char *symbol, const char *expected) {
    _cleanup_(buffer_done) struct buffer name = {0};
    demangle(symbol, &name);
    assert_string_equal(buffer_text(&name), expected);
}

TEST(cxx_loses_parameters_and_template_arguments) {
    assert_demangles("_ZN3geo4Mesh6refineEid", "geo::Mesh::refine");
    assert_demangles("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector::push_back");
    assert_demangles("_Z3maxIiET_S0_S0_", "max");
    assert_demangles("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work");
    assert_demangles("_ZN3geo4nameB5cxx11Ev", "geo::name");
    assert_demangles("_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()");
    assert_demangles("_ZN1AIXgtLi1ELi2EEE1fEv", "A::f");
}

TEST(operators_keep_their_brackets) {
    assert_demangles("_ZN1AIiEltERKS0_", "A::operator<");
    assert_demangles("_ZlsIiEvR1AT_", "operator<<");
    assert_demangles("_ZltIiEbR1AT_", "operator<");
    assert_demangles("_ZN1AIiErsEi", "A::operator>>");
    assert_demangles("_ZN1AIiEptEv", "A::operator->");
    assert_demangles("_ZN1AIiEixEi", "A::operator[]");
    assert_demangles("_ZN11my_operatorIiE3runEv", "my_operator::run");
    assert_demangles("_Znwm", "operator new");
}

TEST(rust_loses_its_hash) {
    assert_demangles("_ZN4shop4cart5total17h0123456789abcdefE", "shop::cart::total");
    assert_demangles("_ZN4shop5total17h0123456789abcdefE.llvm.4711", "shop::total");
    assert_demangles("_ZN4shop4part4cold17h0123456789abcdefE", "shop::part::cold");
    assert_demangles("_ZN40_$LT$shop..part..Id$u20$as$u20$a..Eq$GT$2eq17h0123456789abcdefE",
                     "<shop::part::Id as a::Eq>::eq");
    assert_demangles("_RNvNtCs1234_4shop4cart5total", "shop::cart::total");
    assert_demangles("_ZN5names13gr$uf6$$udf$e17h0123456789abcdefE", "names::größe");
    assert_demangles("_ZN39_$LT$a..$u4e16$$u20$as$u20$b..Eq$GT$xyz2eq17h0123456789abcdefE",
                     "<a::世 as b::Eq>xyz::eq");
}

TEST(d_loses_its_parameters) {
    assert_demangles("_D4shop4Cart5totalMFiZv", "shop.Cart.total");
    assert_demangles("_D4shop4Cart5totalMxFiZv", "shop.Cart.total");
    assert_demangles("_D4shop__T3addTiZQhFiZv", "shop.add.add");
    assert_demangles("_D4shop", "_D4shop");
}

TEST(parts_and_clones_join_their_function) {
    assert_demangles("parse.cold", "parse");
    assert_demangles("parse.part.0.constprop.3", "parse");
    assert_demangles("_Z5parsev.isra.0", "parse");
    assert_demangles("_Znwm@plt", "operator new@plt");
    assert_demangles("main._omp_fn.0", "main._omp_fn.0");
    assert_demangles("main.partition", "main.partition");
}

TEST(anything_else_stays) {
    assert_demangles("", "");
    assert_demangles("i", "i");
    assert_demangles("_Z", "_Z");
    assert_demangles("_Run", "_Run");
    assert_demangles("_ZN3geo", "_ZN3geo");
}

static char *repeat(const char *start, const char *part, size_t count, const char *end) {
    struct buffer text = {0};
    buffer_puts(&text, start);
    for (size_t i = 0; i < count; i++)
        buffer_puts(&text, part);
    buffer_puts(&text, end);
    return text.data;
}

TEST(long_parameter_lists_do_not_matter) {
    _cleanup_(freep) char *symbol = repeat("_ZN3geo4drawE", "5Point", 2000, "");
    assert_demangles(symbol, "geo::draw");
}

static void *demangle_monsters(void *failures) {
    static const char *const shapes[][3] = {
        {"_Z1fI", "P", "iEv"},        {"_Z1fI", "1AI", "i"},          {"_Z", "Z", "1fv"},
        {"_Z1fI", "RT_1AIS_E", "Ev"}, {"_Z1fIX", "ng", "Li1EEEv"},    {"_RINvC1a1f", "R", "uE"},
        {"_R", "Nv", "C1a"},          {"_RINvC1a1f", "TB7_B7_E", "E"}};
    for (size_t i = 0; i < ELEMENTSOF(shapes); i++) {
        for (size_t count = 1; count < 20000; count += count / 4 + 1) {
            _cleanup_(freep) char *symbol = repeat(shapes[i][0], shapes[i][1], count, shapes[i][2]);
            _cleanup_(buffer_done) struct buffer name = {0};
            demangle(symbol, &name);
            *(int *)failures += name.size == 0 || name.size > MAX(strlen(symbol), 32 * KIB);
        }
    }
    return NULL;
}

TEST(monstrous_names_fit_the_stack_of_our_threads) {
    pthread_attr_t attributes;
    pthread_t thread;
    int failures = 0;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 768 * KIB);
    assert_int_equal(pthread_create(&thread, &attributes, demangle_monsters, &failures), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    assert_int_equal(failures, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cxx_loses_parameters_and_template_arguments),
        cmocka_unit_test(operators_keep_their_brackets),
        cmocka_unit_test(rust_loses_its_hash),
        cmocka_unit_test(d_loses_its_parameters),
        cmocka_unit_test(parts_and_clones_join_their_function),
        cmocka_unit_test(anything_else_stays),
        cmocka_unit_test(long_parameter_lists_do_not_matter),
        cmocka_unit_test(monstrous_names_fit_the_stack_of_our_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
