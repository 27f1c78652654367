// Lets Stan call a rule's compiled kernel (see kernel.hpp), so that a new rule needs no new Stan program.
#include <stan/math.hpp>
#include <stdexcept>
#include <string>
#include <vector>

#ifdef _WIN32  // windows.h would clash with Stan's names
extern "C" __declspec(dllimport) struct HINSTANCE__* __stdcall LoadLibraryA(const char*);
extern "C" __declspec(dllimport) long long (*__stdcall GetProcAddress(struct HINSTANCE__*, const char*))();
#else
#include <dlfcn.h>
#endif

namespace mfwm {

using Kernel = double (*)(const double*, double*, int, const int*, const int*);

// Stan's data has no text, so the library's path comes as the numbers of its characters.
inline Kernel load(const std::vector<int>& library) {
  const std::string path(library.begin(), library.end());
#ifdef _WIN32
  const auto handle = LoadLibraryA(path.c_str());
  const auto found = handle ? GetProcAddress(handle, "log_likelihood") : nullptr;
#else
  const auto handle = dlopen(path.c_str(), RTLD_NOW);
  const auto found = handle ? dlsym(handle, "log_likelihood") : nullptr;
#endif
  if (!found) throw std::runtime_error("The rule's kernel can't be loaded from " + path);
  return reinterpret_cast<Kernel>(found);
}

}  // namespace mfwm

template <typename Matrix>
stan::return_type_t<Matrix> rule_log_likelihood(const Matrix& parameters, const std::vector<int>& length,
                                                const std::vector<int>& packed, const std::vector<int>& library,
                                                std::ostream*) {
  static const mfwm::Kernel kernel = mfwm::load(library);
  const auto& operand = stan::math::to_ref(parameters);
  const Eigen::MatrixXd values = stan::math::value_of(operand);
  Eigen::MatrixXd gradient(values.rows(), values.cols());
  const double total = kernel(values.data(), gradient.data(), values.rows(), length.data(), packed.data());
  auto result = stan::math::make_partials_propagator(operand);
  if constexpr (!stan::is_constant<Matrix>::value) stan::math::partials<0>(result) = gradient;
  return result.build(total);
}
