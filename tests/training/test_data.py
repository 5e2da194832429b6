import numpy as np
import pytest
import shapely
from affine import Affine
from scenes import box, grid, picture, write_raster
from tile_folders import TINY, save, tile, write_folder

from scarpline import ScarplineError
from scarpline.core.contract.card import Card
from scarpline.core.imagery.scene import Imagery, Scene
from scarpline.training.gather import tile_sets
from scarpline.training.masks import read_mask
from scarpline.training.rasters import LabelledScene, cut_chips
from scarpline.training.recipe import bundled_recipes, load_recipe
from scarpline.training.samples import Samples
from scarpline.training.tiles import IGNORED, TileSet

CARD = Card("any", "landslides", "scarp-net")


def counts(root, part="train"):
    return {each.name.removeprefix(root.name): len(each.tiles) for each in tile_sets(root, part, CARD, None, None)}


def test_bijie(tmp_path):
    write_folder(tmp_path / "landslide", 3, "image", "mask")
    write_folder(tmp_path / "non-landslide", 2, "image", None)
    (tmp_path / "landslide/image/._0.png").write_bytes(b"left by a Mac")
    (tmp_path / "landslide/image/Thumbs.db").touch()
    assert counts(tmp_path) == {"/landslide": 3, "/non-landslide": 2}


def test_cas_and_parts_by_folder(tmp_path):
    for part, count in (("Train", 3), ("val", 2), ("test_negative", 1), ("valley", 4)):
        write_folder(tmp_path / part, count, "img", "mask", suffix="tif")
    assert counts(tmp_path) == {"/Train": 3, "/valley": 4}
    assert counts(tmp_path, "test") == {"/test_negative": 1, "/valley": 4}


def test_the_mcd_data_set_and_its_lists(tmp_path):
    write_folder(tmp_path, 5, "JPEGImages", "SegmentationClass", 1, "jpg")
    (tmp_path / "ImageSets").mkdir()
    for part, names in (("train", "\ufeff0\r\n1\r\n2\r\n"), ("val", "3"), ("test", "4\n\n")):
        (tmp_path / f"ImageSets/{part}.txt").write_text(names, encoding="utf-8")
    assert [counts(tmp_path, part)[""] for part in ("train", "validation", "test")] == [3, 1, 1]


def test_gvlm(tmp_path):
    image, mask = tile(0, 530)
    for name, array in (("im1", image * 0), ("im2", image), ("ref", mask * 255)):
        save(tmp_path / f"Site/{name}.png", array)
    (site,) = tile_sets(tmp_path, "train", CARD, None, None)
    assert len(site.tiles) == 4
    assert np.array_equal(site.tiles[0].load().pixels.values, image[:256, :256, ::-1])


@pytest.mark.parametrize(
    ("name", "colour"),
    [("m.png", 1), ("m.png", 255), ("m.png", (0, 0, 128)), ("m.png", (0, 255, 0, 255)), ("m.jpg", 255)],
)
def test_mask_codings(tmp_path, name, colour):
    mask = tile(0)[1]
    save(tmp_path / name, (mask[..., None] * colour).astype(np.uint8))
    assert np.array_equal(read_mask(tmp_path / name), mask)


def test_a_third_value_is_ignored_or_refused(tmp_path):
    save(tmp_path / "m.png", np.array([[0, 1, 255]], np.uint8))
    assert read_mask(tmp_path / "m.png").tolist() == [[0, 1, IGNORED]]
    save(tmp_path / "m.png", np.array([[0, 76, 150]], np.uint8))
    with pytest.raises(ScarplineError, match="m.png holds several classes"):
        read_mask(tmp_path / "m.png")


def test_faults_name_the_files(tmp_path):
    with pytest.raises(ScarplineError, match="holds no train data"):
        counts(tmp_path)
    write_folder(tmp_path, 3)
    save(tmp_path / "masks/1.png", np.zeros((5, 5), np.uint8))
    with pytest.raises(ScarplineError, match=r"1.png is 48 x 48.*5 x 5"):
        tile_sets(tmp_path, "train", CARD, None, None)[0].tiles[1].load()
    (tmp_path / "masks/2.png").unlink()
    with pytest.raises(ScarplineError, match="images have no mask: 2.png"):
        counts(tmp_path)


def test_chips_of_overlapping_rasters_do_not_leak_into_validation(tmp_path):
    scenes, places = [], {}
    for shift in (0, 30):
        path = write_raster(tmp_path / f"{shift}.tif", picture(320, 320), grid() @ Affine.translation(shift, shift))
        scenes.append(
            LabelledScene.complete(Scene.open(Imagery([str(path)]), CARD), np.array([box(40, 40, 9, 9)]), None)
        )
    for chip in (chips := cut_chips(scenes, 64)):
        window, shift = chip.load.args[1], 30 * int(chip.place[0])
        places[chip.place] = box(window.col_off + shift, window.row_off + shift, window.width, window.height)
    training, held = (
        shapely.union_all([places[chip.place] for chip in each.tiles]) for each in TileSet("", chips).split(0.2)
    )
    assert training.area > 0 == training.intersection(held).area


def test_ground_outside_the_mapped_area_is_ignored(tmp_path):
    scene = Scene.open(Imagery([str(write_raster(tmp_path / "a.tif", picture(64, 128)))]), CARD)
    (chip,) = cut_chips(
        [LabelledScene.complete(scene, np.array([box(20, 0, 20, 10)]), np.array([box(0, 0, 30, 64)]))], 64
    )
    assert np.bincount(chip.load().labels.ravel())[[0, 1, IGNORED]].tolist() == [30 * 64 - 100, 100, 34 * 64]


def test_augmented_labels_stay_on_their_pixels_and_repeat(tmp_path):
    sets = tile_sets(write_folder(tmp_path), "train", CARD, None, None)
    samples = Samples(
        sets,
        load_recipe("scarp-net-start", ["crop=96", "augmentation={colour=0, blur=0, lookalikes=0, swarms=0.5}"]),
        CARD,
    )
    drawn = [samples[index] for index in range(40)]
    red, labels = (
        np.array([image[..., 0] > image[..., 1] for image, _ in drawn]),
        np.array([labels for _, labels in drawn]),
    )
    assert red[labels == 1].mean() > 0.85 > 0.05 > red[labels == 0].mean()
    assert np.array_equal(samples[3][0], drawn[3][0])
    samples.epoch = 1
    assert not np.array_equal(samples[3][0], drawn[3][0])


@pytest.mark.parametrize("name", bundled_recipes())
def test_bundled_recipes_load_and_name_no_test_data(name):
    recipe = load_recipe(name)
    assert all("/train" in folder.folder for folder in recipe.data)
    assert all("/validation" in folder.folder for folder in recipe.validation)


def test_recipes_as_people_save_them(tmp_path):
    (tmp_path / "a.toml").write_text(TINY)
    (tmp_path / "b.toml").write_bytes(b"\xef\xbb\xbf" + TINY.replace("\n", " \r\n").encode())
    assert load_recipe(str(tmp_path / "a.toml")) == load_recipe(str(tmp_path / "b.toml"))
    assert load_recipe("mscg-net", ["settings.scan=vmamba", "optimiser=Adam"]).settings == {"scan": "vmamba"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("epoch=3", "did you mean epochs"),
        ("epochs=1,5", "epochs must be a whole number"),
        ("crop=100", "multiple of 32"),
        ("loss.dice=nan", "a number"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(change, message):
    with pytest.raises(ScarplineError, match=message):
        load_recipe("mscg-net", [change])
