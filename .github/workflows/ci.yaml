# actionlint checks this file. It has not been run on GitHub.
name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    # `make test-node` needs root, Debian's packages and the right to make namespaces.
    container:
      image: golang:1.26-bookworm
      options: --privileged --init
    env:
      GOCACHE: /cache/build
      GOMODCACHE: /cache/modules
      WEIR_CACHE: /cache/programs
    steps:
    - uses: actions/checkout@v5
      with:
        # The upgrade test builds the released commit.
        fetch-depth: 0
        persist-credentials: false
    - uses: actions/cache@v4
      with:
        path: /cache
        key: test-${{ hashFiles('go.sum', 'test/programs/*.go') }}
        restore-keys: test-
    - name: Run the checks and tests
      run: |
        git config --global --add safe.directory "$GITHUB_WORKSPACE"
        .ci/run
    - name: Keep the node's logs
      if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: node-logs
        path: .local/node/*/*.log
        include-hidden-files: true
        if-no-files-found: ignore

  publish:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
      DOWNLOAD_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        check-latest: true
        cache: false
    - name: Name the image, in lower case as registries want
      run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
    - name: Build the release's files
      run: make release
    - name: Push the image and the chart
      env:
        TOKEN: ${{ github.token }}
      run: |
        helm=$(go run ./hack/program helm)
        docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
        "$helm" registry login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
        make image
        "$helm" push "dist/$VERSION/weir-${VERSION#v}.tgz" "oci://${IMAGE%/*}/charts"
    - name: Publish the files
      env:
        GH_TOKEN: ${{ github.token }}
      run: gh release create "$VERSION" "dist/$VERSION"/* --verify-tag --generate-notes --prerelease=${{ contains(github.ref_name, '-') }}
