// Attention for one step of decoding, which is bound by reading the cache.
#pragma once

// The cache rows that one query sees, as one list.
struct SeenKeys {
  Sight sight;
  int shared, count;

  LAMBDA explicit SeenKeys(Sight s) : sight(s), shared(s.shared_end - s.shared_begin), count(shared + s.own_end - s.own_begin) {}
  // Past the last key, the last one again.
  LAMBDA int operator[](int n) const { return n < shared ? sight.shared_begin + n : sight.own_begin + smaller(n, count - 1) - shared; }
};

// Lane i of the result is the sum of register i.
KERNEL Real sum_each(Tile& tile) {
  const Ints even = 2 * index_of({});
#pragma GCC unroll 4
  for (int count = kLanes / 2; count; count /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < count; i++) tile[i] = __builtin_shuffle(tile[2 * i], tile[2 * i + 1], even) + __builtin_shuffle(tile[2 * i], tile[2 * i + 1], even + 1);
  }
  return tile[0];
}

template <bool Halves>
KERNEL Row cached(const Matrix& m, int row) {
  return {row_of(m, row).data, Halves};
}

// How many elements one call of add_products takes.
template <bool Halves>
constexpr int kProductLanes = Halves && kLanes == 16 ? 32 : kLanes;

template <bool Halves>
KERNEL Real add_products(Real sums, const char* x, const char* y, int count) {
#ifdef WITH_AVX512
  if (Halves) {
    __mmask32 mask = _bzhi_u32(~0u, count);
    return _mm512_dpbf16_ps(sums, (__m512bh)_mm512_maskz_loadu_epi16(mask, x), (__m512bh)_mm512_maskz_loadu_epi16(mask, y));
  }
#endif
  return sums + Row{(char*)x, Halves}.get({0, count}) * Row{(char*)y, Halves}.get({0, count});
}

// Asks for whole rows in the order in which they lie, which memory serves fastest.
template <bool Halves>
KERNEL void prefetch_rows(const AttentionArgs& a, const SeenKeys& keys, int first, int end) {
  auto prefetch = [](const Matrix& m, int key) LAMBDA {
    Row row = cached<Halves>(m, key);
    for (char *line = row.data, *stop = row.from(m.columns).data; line < stop; line += 64) __builtin_prefetch(line, 0, 2);
  };
  for (int n = first; n < smaller(end, keys.count); n++) prefetch(a.k, keys[n]), prefetch(a.v, keys[n]);
}

// Scores a register's worth of keys at a time for every head. Meanwhile it asks memory for the rows that come next.
template <bool Halves>
KERNEL void score_keys(const AttentionArgs& a, int query, const SeenKeys& keys, const Matrix& scores) {
  int width = a.head_width, sharing = a.q.columns / a.k.columns;
  Row q = row_of(a.q, query);
  constexpr int kBytes = Halves ? 2 : 4, kStep = kProductLanes<Halves>;
  prefetch_rows<Halves>(a, keys, 0, kLanes);
  for (int first = 0; first < keys.count; first += kLanes) {
    Row rows[kLanes];
    for (int n = 0; n < kLanes; n++) rows[n] = cached<Halves>(a.k, keys[first + n]);
    for (int head = 0, next = first + kLanes; head < scores.rows; head++) {
      prefetch_rows<Halves>(a, keys, next + head * kLanes / scores.rows, next + (head + 1) * kLanes / scores.rows);
      Tile products = {};
      for (int done = 0; done < width; done += kStep) {
        const char* part = q.from(head * width + done).data;
        int offset = (head / sharing * width + done) * kBytes;
#pragma GCC unroll 16
        for (int n = 0; n < kLanes; n++) products[n] = add_products<Halves>(products[n], part, rows[n].data + offset, smaller(kStep, width - done));
      }
      store_floats(floats_of(scores, head) + first, kLanes, sum_each(products) * a.scale);
    }
  }
}

// Mixes the values for several heads that share them, so that each is read and widened once.
template <bool Halves, int Heads>
KERNEL void mix_values(const AttentionArgs& a, const SeenKeys& keys, const Matrix& weights, int query, int head) {
  constexpr int kRegisters = kLanes / 4;
  int first_column = head / (a.q.columns / a.k.columns) * a.head_width;
  for (int done = 0; done < a.head_width; done += kRegisters * kLanes) {
    auto mix = [&](int columns) LAMBDA {
      auto lane = [&](int r) LAMBDA { return Lane{done + r * kLanes, larger(0, smaller(kLanes, columns - r * kLanes))}; };
      Real sums[Heads * kRegisters] = {};
      for (int n = 0; n < keys.count; n++) {
        Row v = cached<Halves>(a.v, keys[n]).from(first_column);
#pragma GCC unroll 16
        for (int i = 0; i < Heads * kRegisters; i++) sums[i] += v.get(lane(i % kRegisters)) * floats_of(weights, head + i / kRegisters)[n];
      }
#pragma GCC unroll 16
      for (int i = 0; i < Heads * kRegisters; i++) row_of(a.out, query, (head + i / kRegisters) * a.head_width).set(lane(i % kRegisters), sums[i]);
    };
    a.head_width - done >= kRegisters * kLanes ? mix(kRegisters * kLanes) : mix(a.head_width - done);
  }
}

template <bool Halves>
static void attend_lone(const AttentionArgs a, int query) {
  SeenKeys keys(a.sights[query]);
  int sharing = a.q.columns / a.k.columns;
  Matrix scores = scratch_floats(kScores, a.q.columns / a.head_width, keys.count);
  score_keys<Halves>(a, query, keys, scores);
  for (int head = 0; head < scores.rows; head++) {
    for (int n = 0; a.bias.data && n < keys.count; n++) floats_of(scores, head)[n] += *bias_for(a, head, keys[n] - keys.sight.self);
    Row x = float_row(scores, head);
    softmax(x, keys.count, row_max(keys.count, [&](Lane i) LAMBDA { return x.get(i); }), Mask{});
  }
  for (int head = 0, together; head < scores.rows; head += together) {
    switch (together = smaller(4, sharing - head % sharing)) {
      case 1: mix_values<Halves, 1>(a, keys, scores, query, head); break;
      case 2: mix_values<Halves, 2>(a, keys, scores, query, head); break;
      case 3: mix_values<Halves, 3>(a, keys, scores, query, head); break;
      case 4: mix_values<Halves, 4>(a, keys, scores, query, head); break;
    }
  }
}
