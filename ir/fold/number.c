// Numbers as operands: their types, the conversions between them, and broadcasting. An integer or float known at
// compile time is a literal, and has no type until it meets one.
#include "ir/fold/folder.h"

#include <math.h>
#include <string.h>

double largest_finite(Type type) {
    const TypeInfo *info = &type_table[type];
    int bias = (1 << (info->exponent_bits - 1)) - 1;
    // A type with no infinity uses its top exponent for numbers, but for one NaN.
    return ldexp(2 - ldexp(info->has_infinity ? 1 : 2, -info->mantissa_bits), bias + !info->has_infinity);
}

// To nearest even, with no upper limit on the exponent.
static double rounded(Type type, double real) {
    const TypeInfo *info = &type_table[type];
    if (!isfinite(real) || real == 0) return real;
    int least = 2 - (1 << (info->exponent_bits - 1)), exponent = ilogb(real);
    int unit = (exponent < least ? least : exponent) - info->mantissa_bits;
    return ldexp(nearbyint(ldexp(real, -unit)), unit);
}

// An integer that f64 cannot hold is rounded to odd, so that a later rounding to `type` gives what a single one would.
static double real_for(Type type, Value literal) {
    const int64_t exact = INT64_C(1) << 53, dropped = (1 << 11) - 1;
    if (literal.kind == VALUE_INTEGER && type != TYPE_F64 && (literal.integer > exact || literal.integer < -exact))
        literal.integer = (literal.integer | ((literal.integer & dropped) + dropped)) & ~dropped;
    return literal_real(literal);
}

Value scalar_value(Folder *f, Expr *expr) {
    if (expr_is_const(expr) && expr->type == TYPE_BOOL) return value_bool(expr->value);
    if (!f->kernel && expr->type == TYPE_U64 && expr->value < 0)
        fail(f->ctx, "%" PRIu64 " needs the type u64, which a number has only in a kernel", (uint64_t)expr->value);
    if (expr_is_const(expr) && (expr->type == TYPE_S64 || !f->kernel))
        return type_is_float(expr->type) ? value_float(expr->real) : value_integer(expr->value);
    return (Value){VALUE_SCALAR, .scalar = expr};
}

Value tile_value(Folder *f, Expr *expr, int rank, const int64_t *extents) {
    Value scalar = scalar_value(f, expr);
    if (!rank) return scalar;
    Tile *tile = NEW(f->ctx, Tile);
    *tile = (Tile){.expr = expr, .rank = rank, .made_at = f->assignments};
    memcpy(tile->extents, extents, (size_t)rank * sizeof *extents);
    return (Value){VALUE_TILE, .tile = tile};
}

Value as_number(Folder *f, Value value) {
    value = read_element(f, value);
    switch (value.kind) {
    case VALUE_INTEGER:
    case VALUE_FLOAT:
    case VALUE_BOOL:
    case VALUE_SCALAR: return value;
    case VALUE_TILE: check_current(f, value.tile); return value;
    case VALUE_VIEW: {
        int64_t extents[MAX_RANK];
        constant_extents(f, value.view, extents);
        Tensor *tensor = to_registers(f, value);
        return tile_value(f, expr_element(f->x, tensor, tensor->type), tensor->rank, extents);
    }
    default: fail(f->ctx, "expected a number or a tile, not %s", value_described(f->ctx, value));
    }
}

Type number_type(Value number) {
    switch (number.kind) {
    case VALUE_BOOL: return TYPE_BOOL;
    case VALUE_SCALAR: return number.scalar->type;
    case VALUE_TILE: return number.tile->expr->type;
    default: return TYPE_NONE;
    }
}

Tile as_tile(Folder *f, Value number) {
    if (number.kind == VALUE_TILE) return *number.tile;
    return (Tile){.expr = convert(f, number, common_type(f, 1, &number)), .made_at = f->assignments};
}

// Whether every value of `from` is one of `to`.
static bool widens(Type from, Type to) {
    const TypeInfo *source = &type_table[from], *target = &type_table[to];
    if (from == to || from == TYPE_BOOL || to == TYPE_BOOL) return from == to;
    if (type_is_float(from))
        return target->exponent_bits >= source->exponent_bits && target->mantissa_bits >= source->mantissa_bits;
    int magnitude_bits = source->bits - type_is_signed(from);
    if (type_is_float(to)) return magnitude_bits <= target->mantissa_bits + 1;
    return (type_is_signed(to) || !type_is_signed(from)) && magnitude_bits <= target->bits - type_is_signed(to);
}

Type common_type(Folder *f, int count, const Value *numbers) {
    Type common = TYPE_NONE;
    bool has_float = false;
    for (int i = 0; i < count; i++) {
        Type type = number_type(numbers[i]);
        has_float |= numbers[i].kind == VALUE_FLOAT;
        if (type == TYPE_NONE || (common != TYPE_NONE && widens(type, common))) continue;
        if (common != TYPE_NONE && !widens(common, type)) {
            bool cast_first = type_is_float(type) && !type_is_float(common);
            bool both_float = type_is_float(type) && type_is_float(common);
            fail(f->ctx, "%s and %s do not mix, since neither holds every value of the other; cast, as in %s(...)",
                 type_name(common), type_name(type),
                 type_name(both_float                          ? TYPE_F32
                           : cast_first || common == TYPE_BOOL ? type
                                                               : common));
        }
        common = type;
    }
    if (common != TYPE_NONE) return common;
    return has_float ? TYPE_F32 : TYPE_S64;
}

static bool holds_integer(Type type, int64_t integer) {
    int bits = type_bits(type) - type_is_signed(type);
    if (!type_is_integer(type) || (integer < 0 && !type_is_signed(type))) return false;
    return bits >= 63 || (integer < 0 ? ~integer : integer) >> bits == 0;
}

static Expr *convert_literal(Folder *f, Value literal, Type type) {
    if (type_is_float(type)) {
        double real = real_for(type, literal);
        if (isinf(real) ? !type_table[type].has_infinity : fabs(rounded(type, real)) > largest_finite(type))
            fail(f->ctx, "%s has no value %s; its largest is %g", type_name(type), value_text(f->ctx, literal),
                 largest_finite(type));
        return expr_real(f->x, type, real);
    }
    if (literal.kind == VALUE_FLOAT)
        fail(f->ctx, "%s has no value %s; to compute in floats, cast, as in f32(...)", type_name(type),
             value_text(f->ctx, literal));
    if (!holds_integer(type, literal.integer))
        fail(f->ctx, "%s has no value %" PRId64, type_name(type), literal.integer);
    return expr_const(f->x, type, literal.integer);
}

Expr *convert(Folder *f, Value number, Type type) {
    Type from = number_type(number);
    if (from == TYPE_NONE) return convert_literal(f, number, type);
    if (!widens(from, type))
        fail(f->ctx, "%s does not become %s unasked; write %s(...)", type_name(from), type_name(type), type_name(type));
    if (number.kind == VALUE_BOOL) return expr_bool(f->x, number.truth);
    Expr *expr = number.kind == VALUE_TILE ? number.tile->expr : number.scalar;
    return expr_cast(f->x, type, expr);
}

Expr *as_index(Folder *f, Value value, const char *what) {
    if (value.kind != VALUE_INTEGER && (value.kind != VALUE_SCALAR || !type_is_integer(value.scalar->type)))
        fail(f->ctx, "%s must be an integer, not %s", what, value_described(f->ctx, value));
    return convert(f, value, TYPE_S64);
}

Value broadcast_result(Folder *f, Expr *expr, int count, const Value *numbers) {
    Tile shape = {0};
    for (int i = 0; i < count; i++) {
        if (numbers[i].kind != VALUE_TILE) continue;
        const Tile *tile = numbers[i].tile;
        check_current(f, tile);
        if (!shape.rank) shape = *tile;
        bool fits = shape.rank == tile->rank;
        for (int mode = 0; fits && mode < shape.rank; mode++)
            fits = shape.extents[mode] == tile->extents[mode] || shape.extents[mode] == 1 || tile->extents[mode] == 1;
        if (!fits)
            fail(f->ctx, "the shapes %s and %s do not broadcast: %s", shape_text(f->ctx, shape.rank, shape.extents),
                 shape_text(f->ctx, tile->rank, tile->extents),
                 shape.rank == tile->rank ? "in each mode the extents must be equal, or one of them 1"
                                          : "their ranks differ; reshape(...) can add modes of extent 1");
        for (int mode = 0; mode < shape.rank; mode++)
            if (shape.extents[mode] == 1) shape.extents[mode] = tile->extents[mode];
    }
    checked_size(f, shape.rank, shape.extents);
    return tile_value(f, expr, shape.rank, shape.extents);
}

// As EXPR_CAST does it at run time.
static Expr *cast_float_literal(Folder *f, Type type, double real) {
    if (type == TYPE_BOOL) return expr_bool(f->x, real != 0);
    if (type_is_float(type)) {
        double nearest = rounded(type, real), beyond = type_bits(type) > 8 ? INFINITY : largest_finite(type);
        return expr_real(f->x, type, fabs(nearest) > largest_finite(type) ? copysign(beyond, real) : nearest);
    }
    int bits = type_bits(type) - type_is_signed(type);
    uint64_t highest = UINT64_MAX >> (64 - bits);
    if (isnan(real) || (real < 0 && !type_is_signed(type))) return expr_const(f->x, type, 0);
    if (fabs(real) >= ldexp(1, bits)) return expr_const(f->x, type, (int64_t)(real < 0 ? ~highest : highest));
    return expr_const(f->x, type, real < 0 ? (int64_t)real : (int64_t)(uint64_t)real);
}

Value cast_value(Folder *f, Type type, Value value) {
    Value number = as_number(f, value);
    if (!f->kernel && number.kind == VALUE_BOOL) number = value_integer(number.truth);
    if (number.kind == VALUE_FLOAT || (number.kind == VALUE_INTEGER && type_is_float(type)))
        return scalar_value(f, cast_float_literal(f, type, real_for(type, number)));
    return broadcast_result(f, expr_cast(f->x, type, as_tile(f, number).expr), 1, &number);
}
