JOBS ?= $(shell getconf _NPROCESSORS_ONLN)

.PHONY: all demo test lint format clean

all:
	@scripts/install-packages build
	@cmake --preset release -DNODROP_TESTS=OFF >/dev/null
	@cmake --build build -j $(JOBS) --target nodrop

demo: all
	build/nodrop run examples/demo.toml --out build/demo

test:
	@scripts/install-packages build test
	@cmake --preset release -DNODROP_TESTS=ON >/dev/null
	@cmake --build build -j $(JOBS)
	@ctest --test-dir build -j $(JOBS) --output-on-failure

lint:
	@scripts/install-packages build test lint
	@cmake --preset release -DNODROP_TESTS=ON >/dev/null
	@scripts/lint

format:
	git ls-files -co --exclude-standard '*.cpp' '*.hpp' | xargs clang-format -i

clean:
	rm -rf build build-debug build-tsan
