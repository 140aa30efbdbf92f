// CuPy, whose attributes are quicker than either of its protocols.
#pragma once

#include <algorithm>

#include "devspan/python/producer.hpp"

DEVSPAN_DETAIL_BEGIN
namespace detail::py {

class cupy_producer final : public producer {
 public:
  [[nodiscard]] bool made(PyObject* array) const override {
    return is_instance(array, "cupy", "ndarray");
  }

  [[nodiscard]] imported_array read(PyObject* array,
                                    const import_options& /*wanted*/) const override {
    static quick_member data{"data"};
    static quick_member address{"ptr"};
    static quick_member handle{"ptr"};
    static quick_member device_id{"device_id"};
    static quick_member type{"dtype"};
    static quick_member shape{"shape"};
    static quick_member strides{"strides"};
    static name is_dense{"_c_contiguous"};  // private, so only ever a way to skip `strides`
    const object memory = data.get(array);
    const object device = device_id.get(memory.get());
    object stream = stream_on(device.get());

    raw_view source;
    source.address = to_address(address.get(memory.get()).get());
    source.type = dtype_from_numpy(type.get(array));
    source.where = on_device(memory_kind::device, narrow<int>(to_integer(device.get(), "a device")),
                             stream_from_handle(handle.get(stream.get()).get()));
    const object steps =
        optional_attribute(array, is_dense.get()).get() == Py_True ? nullptr : strides.get(array);
    return {describe_tuples(source, shape.get(array).get(), steps.get()), nullptr,
            std::move(stream)};
  }

  [[nodiscard]] reuse reuses() const noexcept override { return reuse::in_stream_order; }

  [[nodiscard]] bool can_allocate(dtype type) const override {
    return names_of(type).numpy_letter != 0;
  }

  [[nodiscard]] object allocate(const example_array& like, dtype type,
                                dims_ref shape) const override {
    return within(attribute(like.array, "device"), [&] {
      return call_method(module_named("cupy").get(), "empty", from_dims(shape).get(),
                         build("s", type.name().c_str()).get());
    });
  }

  [[nodiscard]] object view_into(PyObject* array, const any_view& whole,
                                 const any_view& part) const override {
    if (typestr_of(part.dtype()).empty() && part.dtype() != whole.dtype()) return nullptr;
    const object type = part.dtype() == whole.dtype() ? attribute(array, "dtype")
                                                      : build("s", part.dtype().name().c_str());
    const object offset = own(PyLong_FromUnsignedLongLong(part.address() - whole.address()));
    const object first = own(PyNumber_Add(attribute(array, "data").get(), offset.get()));
    const object strides = from_dims(part.strides(), part.dtype().size_bytes());
    return call_method(module_named("cupy").get(), "ndarray", from_dims(part.shape()).get(),
                       type.get(), first.get(), strides.get());
  }

  [[nodiscard]] object adopt(object ours, const any_array& /*array*/) const override {
    return call_method(module_named("cupy").get(), "from_dlpack", ours.get());
  }

  [[nodiscard]] stream_ref current_stream() const override {
    const object cuda = loaded_module("cupy.cuda");
    return cuda ? to_stream(call_method(cuda.get(), "get_current_stream").get())
                : stream_ref::legacy();
  }

  [[nodiscard]] remedies suggests() const noexcept override {
    return {"@.astype('#')", "cupy.ascontiguousarray(@)", nullptr, "@.get()"};
  }

 private:
  /// The current stream of a device. CuPy before 13 knows only the current device's.
  static object stream_on(PyObject* device) {
    static PyObject* ask = nullptr;
    if (ask == nullptr) {
      ask = attribute(module_named("cupy.cuda").get(), "get_current_stream").release();
    }
    PyObject* found = try_call(ask, device);
    return own(found == nullptr && forgive(PyExc_TypeError) ? try_call(ask) : found);
  }

  /// The last `numpy.dtype` is remembered, since reading its name is slow.
  static dtype dtype_from_numpy(object type) {
    static PyObject* last_type = nullptr;
    static dtype last_result;
    if (type.get() == last_type) return last_result;
    const std::string spelled = text_of(type.get());
    const auto named = element_types();  // NumPy has no letter for the narrow floats
    const auto is_it = [&](const dtype_names& each) { return each.type.name() == spelled; };
    const dtype_names* const end = named.data() + named.size();
    const dtype_names* const row = std::find_if(named.data(), end, is_it);
    const dtype result =
        row != end ? row->type : dtype_from_typestr(text_of(attribute(type.get(), "str").get()));
    last_result = result;
    type.reset(std::exchange(last_type, type.release()));
    return result;
  }
};

}  // namespace detail::py
DEVSPAN_DETAIL_END
