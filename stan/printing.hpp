// Stan prints every draw of every participant, which takes printf up to a quarter of a fit's time.
// This makes the program's streams use std::to_chars, which gives the same text much sooner.
#include <algorithm>
#include <charconv>
#include <locale>

#ifdef __cpp_lib_to_chars  // a standard library without it, as on macOS, keeps printf
namespace mfwm {

struct QuickPrinting : std::num_put<char> {
  iter_type do_put(iter_type out, std::ios_base& stream, char fill, double value) const override {
    const auto styles = stream.floatfield | stream.showpoint | stream.showpos | stream.uppercase;
    if (stream.width() || (stream.flags() & styles)) return num_put::do_put(out, stream, fill, value);
    char text[64];  // Stan asks for at most 18 digits
    const auto written = std::to_chars(text, std::end(text), value, std::chars_format::general, stream.precision());
    return std::copy(text, written.ptr, out);
  }
};

// This is never read. Defining it installs the printing before main() starts.
const std::locale usual_printing = std::locale::global(std::locale(std::locale(), new QuickPrinting));

}  // namespace mfwm
#endif
