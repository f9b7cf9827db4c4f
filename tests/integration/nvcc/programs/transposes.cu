// CUB's transposes by warps keep to each warp's part of the storage, so they can use it again with no barrier.
#include <cstdio>
#include <cub/cub.cuh>

template <int Threads> __global__ void twice(const int *in, int *out, int *wrong) {
    using Load = cub::BlockLoad<int, Threads, 3, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
    using Store = cub::BlockStore<int, Threads, 3, cub::BLOCK_STORE_WARP_TRANSPOSE>;
    __shared__ typename Load::TempStorage load;
    __shared__ typename Store::TempStorage store;
    int items[2][3];
    for (int tile = 0; tile < 2; ++tile)
        Load(load).Load(in + tile * Threads * 3, items[tile]), __syncwarp();
    for (int tile = 0; tile < 2; ++tile) {
        for (int item = 0; item < 3; ++item)
            if (items[tile][item] != (tile * Threads + threadIdx.x) * 3 + item)
                atomicAdd(wrong, 1);
        Store(store).Store(out + tile * Threads * 3, items[tile]), __syncwarp();
    }
}

template <int Threads> void report() {
    constexpr int size = Threads * 6;
    int *cells;
    cudaMallocManaged(&cells, (2 * size + 1) * sizeof(int));
    for (int place = 0; place <= 2 * size; ++place)
        cells[place] = place < size ? place : 0;
    twice<Threads><<<1, Threads>>>(cells, cells + size, cells + 2 * size);
    cudaDeviceSynchronize();
    int wrong = cells[2 * size];
    for (int place = 0; place < size; ++place)
        wrong += cells[size + place] != place;
    printf("%d: %d wrong\n", Threads, wrong);
}

int main() { report<32>(), report<96>(), report<128>(); }
