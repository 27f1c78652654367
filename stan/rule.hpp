// Lets Stan call a rule's compiled library (see kernel.hpp and pieces.hpp), so that a new rule needs no new Stan program.
#include <stan/math.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#include "call.hpp"
#include "printing.hpp"

#ifdef _WIN32  // windows.h would clash with Stan's names
extern "C" __declspec(dllimport) struct HINSTANCE__* __stdcall LoadLibraryA(const char*);
extern "C" __declspec(dllimport) long long (*__stdcall GetProcAddress(struct HINSTANCE__*, const char*))();
#else
#include <dlfcn.h>
#endif

namespace mfwm {

using Integers = std::vector<int>;
using Density = double (*)(const Call*);

// Stan's data has no text, so the library's path comes as the numbers of its characters.
inline Density load(const Integers& library) {
  const std::string path(library.begin(), library.end());
#ifdef _WIN32
  const auto handle = LoadLibraryA(path.c_str());
  const auto found = handle ? GetProcAddress(handle, "log_density") : nullptr;
#else
  const auto handle = dlopen(path.c_str(), RTLD_NOW);
  const auto found = handle ? dlsym(handle, "log_density") : nullptr;
#endif
  if (!found) throw std::runtime_error("The rule's kernel can't be loaded from " + path);
  return reinterpret_cast<Density>(found);
}

// Fills in the inputs of a call whose outputs are set, and makes it.
inline double evaluate(Call call, const Eigen::MatrixXd& z, const Eigen::MatrixXd& centre,
                       const Eigen::VectorXd& spread, const Eigen::VectorXd& a, const Eigen::VectorXd& b,
                       const Integers& unit, const Integers& count, const Integers& pieces, const Integers& piece,
                       const Integers& length, const Integers& packed, const Integers& library) {
  static const Density density = load(library);
  call.units = unit.size(), call.sequences = length.size(), call.betas = a.size();
  call.unit = unit.data(), call.count = count.data(), call.pieces = pieces.data();
  call.piece = piece.data(), call.length = length.data(), call.trials = packed.data();
  call.z = z.data(), call.centre = centre.data(), call.spread = spread.data(), call.a = a.data(), call.b = b.data();
  return density(&call);
}

}  // namespace mfwm

template <typename Z, typename Centre, typename Spread, typename A, typename B>
stan::return_type_t<Z, Centre, Spread, A, B> units_density(
    const Z& z, const Centre& centre, const Spread& spread, const A& a, const B& b, const mfwm::Integers& unit,
    const mfwm::Integers& count, const mfwm::Integers& pieces, const mfwm::Integers& piece,
    const mfwm::Integers& length, const mfwm::Integers& packed, const mfwm::Integers& library, std::ostream*) {
  using namespace stan::math;
  using Eigen::MatrixXd, Eigen::VectorXd;
  MatrixXd d_z = MatrixXd::Zero(z.rows(), z.cols()), d_centre = d_z;
  VectorXd d_spread = VectorXd::Zero(spread.size()), d_a = VectorXd::Zero(a.size()), d_b = d_a;
  mfwm::Call call{};
  call.d_z = d_z.data(), call.d_centre = d_centre.data(), call.d_spread = d_spread.data();
  call.d_a = d_a.data(), call.d_b = d_b.data();
  const double total = mfwm::evaluate(call, value_of(z), value_of(centre), value_of(spread), value_of(a),
                                      value_of(b), unit, count, pieces, piece, length, packed, library);
  auto result = make_partials_propagator(z, centre, spread, a, b);
  if constexpr (!stan::is_constant<Z>::value) {
    partials<0>(result) = d_z, partials<1>(result) = d_centre, partials<2>(result) = d_spread;
    partials<3>(result) = d_a, partials<4>(result) = d_b;
  }
  return result.build(total);
}

inline Eigen::MatrixXd units_parameters(const Eigen::MatrixXd& z, const Eigen::MatrixXd& centre,
                                        const Eigen::VectorXd& spread, const Eigen::VectorXd& a,
                                        const Eigen::VectorXd& b, const mfwm::Integers& unit,
                                        const mfwm::Integers& count, const mfwm::Integers& pieces,
                                        const mfwm::Integers& piece, const mfwm::Integers& length,
                                        const mfwm::Integers& packed, const mfwm::Integers& library,
                                        const std::vector<double>& chance, std::ostream*) {
  Eigen::MatrixXd own(z.rows(), z.cols());
  mfwm::Call call{};
  call.chance = chance.data(), call.own = own.data();
  mfwm::evaluate(call, z, centre, spread, a, b, unit, count, pieces, piece, length, packed, library);
  return own;
}
