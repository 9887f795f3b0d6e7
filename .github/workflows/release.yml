name: Release
on:
  workflow_dispatch:
    inputs:
      version:
        description: The tag to make, such as v1.2.3
        required: true
concurrency: release
permissions:
  contents: read
env:
  VERSION: ${{ inputs.version }}
  IMAGE: ghcr.io/${{ github.repository }}
  TARGETS: action go python java rust elixir node bot
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: The version is well formed and new
        run: |
          [[ $VERSION =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]
          [[ -z $(git tag --list "$VERSION") ]]

  test:
    needs: check
    uses: ./.github/workflows/ci.yml

  images:
    needs: test
    strategy:
      matrix:
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - env:
          ARCH: ${{ matrix.arch }}
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for target in $TARGETS; do
            docker build --target "$target" --build-arg "VERSION=$VERSION" --tag "$IMAGE:$VERSION-$target-$ARCH" .
            docker push "$IMAGE:$VERSION-$target-$ARCH"
          done

  publish:
    needs: images
    runs-on: ubuntu-latest
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: git tag "$VERSION"
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean --skip=publish
      - name: Join each image's architectures
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for target in $TARGETS; do
            name=$IMAGE:$VERSION-$target
            docker buildx imagetools create --tag "$name" "$name-amd64" "$name-arm64"
            digest=$(docker buildx imagetools inspect "$name" --format '{{json .Manifest}}' | jq -r .digest)
            echo "$target $name@$digest" >>dist/images.txt
          done
      # A runner pulls an Action's image before any step can log in, and a new package is private.
      - name: Pull each image with no login
        run: |
          docker logout ghcr.io
          while read -r _ image; do
            for arch in amd64 arm64; do
              docker pull --quiet --platform "linux/$arch" "$image" ||
                { echo "::error::$image cannot be pulled with no login; make the package public, and run this job again"; exit 1; }
              docker image rm "$image"
            done
          done <dist/images.txt
      # The pins are a commit on top of main that only the tags reach.
      - name: Pin, tag and publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          release/pin dist/images.txt dist/checksums.txt "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$VERSION"
          git add action.yml ./*/action.yml host/release.sums
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' commit -m "Release $VERSION"
          git tag --force "$VERSION"
          git push origin "refs/tags/$VERSION"
          mkdir dist/files
          jq -r '.[] | select(.type == "Archive" or .extra.Format == "binary") | .path, "dist/files/" + .name' dist/artifacts.json | xargs -n 2 cp
          gh release create "$VERSION" --verify-tag --generate-notes dist/files/* dist/checksums.txt dist/images.txt
          # The moving tag goes last, when all that it points at can be had.
          git push --force origin "HEAD:refs/tags/${VERSION%%.*}"
